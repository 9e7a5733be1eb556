"""Checks that each public header compiles alone: headers.py COMMAND_FILE"""

import sys

from compiler import ROOT, Compiler, report

compiler = Compiler(sys.argv[1])


def check(header):
    compiled, output = compiler.run("-fsyntax-only", "-include", header, "-x", "c++", "/dev/null")
    return None if compiled else f"{header} does not compile alone:\n{output}"


headers = [path for path in (ROOT / "include").rglob("*.hpp")
           if "detail" not in path.relative_to(ROOT).parts]
sys.exit(report(check, sorted(headers)))
