"""Checks that each mistake in mistakes.cpp gives a short error: mistakes.py COMMAND_FILE [NAME...]

With names, it also prints what the compiler says of them.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from compiler import ROOT, Compiler, report

MAX_ERRORS = 1
MAX_LINES = 40
MAX_BYTES = 6000

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "mistakes.cpp"
compiler = Compiler(sys.argv[1])
chosen = sys.argv[2:]
expected = dict(re.findall(r"^#ifdef (\w+) +// (.+)$", SOURCE.read_text(), re.MULTILINE))
macros = dict(re.findall(r"#define (\w+) (.*)", compiler.run("-dM", "-E", "-x", "c++", "/dev/null")[1]))
is_old_gcc = "__clang__" not in macros and int(macros["__GNUC__"]) < 13


def check(name):
    compiled, output = compiler.run("-fsyntax-only", "-include", header, f"-D{name}", SOURCE)
    # Neither where the checkout lies counts, nor the way by which a header was included.
    output = re.sub(r"(?m)^(In file included| +) from .*\n", "", output.replace(str(ROOT), ""))
    errors, lines = output.count(" error: "), output.count("\n")
    print(f"{name}: {errors} errors, {lines} lines, {len(output)} bytes")
    if chosen:
        print(output)
    if name not in expected:
        return None if compiled else f"Correct code does not compile:\n{output}"
    if name.startswith("AWAITED_") and not is_old_gcc:
        return None if compiled else f"{name} is refused by a compiler that gets it right:\n{output}"
    if compiled:
        return f"{name} compiles"
    if expected[name] not in output:
        return f'{name} does not say "{expected[name]}":\n{output}'
    if errors > MAX_ERRORS or lines > MAX_LINES or len(output) > MAX_BYTES:
        return f"{name} gives {errors} errors in {lines} lines and {len(output)} bytes:\n{output}"
    return None


with tempfile.TemporaryDirectory() as folder:
    # Both compilers take NAME.gch in place of a header that is given with -include.
    header = shutil.copy(HERE / "mistakes.hpp", folder)
    precompiled, complaint = compiler.run("-x", "c++-header", header, "-o", f"{header}.gch")
    sys.exit(report(check, chosen or ["NO_MISTAKE", *expected]) if precompiled else complaint)
