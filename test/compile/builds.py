"""Checks that a program whose Asio differs from the library's does not build: builds.py COMMAND"""

import sys
import tempfile
from pathlib import Path

from compiler import ROOT, Compiler, report

compiler = Compiler(sys.argv[1])

on_boost = "-DACT_USE_BOOST_ASIO" in compiler.command
asio = "-DBOOST_ASIO" if on_boost else "-DASIO"

# A flag that only the program has, and what the compiler or the linker must then say.
SETTINGS = {
    f"{asio}_NO_DEPRECATED": None,
    f"{asio}_ENABLE_HANDLER_TRACKING": "rebuild_act_with_ASIO_ENABLE_HANDLER_TRACKING",
    f"{asio}_ENABLE_BUFFER_DEBUGGING": "rebuild_act_with_ASIO_ENABLE_BUFFER_DEBUGGING",
    "-D_GLIBCXX_DEBUG": "rebuild_act_with_GLIBCXX_DEBUG",
    f"{asio}_NO_TYPEID": "act: Asio's executors are told apart by typeid",
    f"{asio}_DISABLE_EPOLL": "act: build without ASIO_DISABLE_EPOLL",
}
if on_boost:
    SETTINGS["-UACT_USE_BOOST_ASIO"] = "rebuild_act_without_ACT_USE_BOOST_ASIO"

with tempfile.TemporaryDirectory() as folder:
    library, program = Path(folder, "library.o"), Path(folder, "program.cpp")
    program.write_text("#include <act/proactor/detail/build_check.hpp>\nint main() {}\n")
    built, output = compiler.run("-c", ROOT / "lib/proactor/build_check.cpp", "-o", library)
    if not built:
        sys.exit(output)

    def check(setting):
        linked, said = compiler.run(setting, "-O2", "-fdata-sections", "-Wl,--gc-sections",
                                    program, library, "-o", Path(folder, setting))
        expected = SETTINGS[setting]
        is_right = linked if expected is None else not linked and expected in said
        return None if is_right else f"With {setting}, expected {expected} but got: {said}"

    sys.exit(report(check, list(SETTINGS)))
