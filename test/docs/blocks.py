"""Takes the C++ blocks out of the manual, so that the tests compile them.

    blocks.py extract FOLDER          writes FOLDER/PAGE/HEADING.inc, and prints the programs' names
    blocks.py check                   fails if a block is never compiled
    blocks.py run NAME EXECUTABLE     runs a program, and compares what it prints with the page

A block is named after its page and the heading above it, with _2, _3 and so on after the first. It
is compiled where a source in this folder includes it. One that has `main` and is included nowhere is
a program; if a `text` block comes right after it, that is what it must print.
"""

import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

HEADING_OR_FENCE = re.compile(
    r"^#+ (?P<heading>[^\n]+)"
    r"|^[ \t]*(?P<fence>```+|~~~+) *(?P<language>\S*)[^\n]*\n(?P<code>.*?)^[ \t]*(?P=fence)[ \t]*$",
    re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(r"\s*```text\n(.*?)```", re.DOTALL)


@dataclass
class Block:
    name: str
    page: Path
    line: int
    code: str
    output: Optional[str]


def slug(text):
    return re.sub(r"[^a-z0-9]+", "_", text.lower().replace("'", "")).strip("_")


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    heading, seen = "top", Counter()
    for found in HEADING_OR_FENCE.finditer(text):
        if found["heading"]:
            heading = slug(found["heading"])
        elif found["language"].lower() in ("cpp", "c++", "cxx"):
            seen[heading] += 1
            name = heading if seen[heading] == 1 else f"{heading}_{seen[heading]}"
            output = OUTPUT.match(text, found.end())
            yield Block(f"{slug(page.stem)}/{name}", page, text.count("\n", 0, found.start("code")) + 1,
                        found["code"], output and output[1])


blocks = {block.name: block for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
          for block in blocks_of(page)}
included = {name for source in HERE.glob("*.cpp")
            for name in re.findall(r'^#include "(.+)\.inc"', source.read_text(), re.MULTILINE)}
programs = [name for name, block in blocks.items()
            if name not in included and "int main(" in block.code]


def extract(folder):
    wanted = {Path(folder, name + (".cpp" if name in programs else ".inc")):
              f'#line {block.line} "{block.page}"\n{block.code}' for name, block in blocks.items()}
    for stale in set(Path(folder).glob("*/*")) - wanted.keys():
        stale.unlink()
    for path, content in wanted.items():
        # An untouched file is not compiled again.
        if not path.exists() or path.read_text(encoding="utf-8") != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
    print(*programs, sep=";", end="")


def check():
    print(f"{len(blocks)} blocks, of which {len(programs)} are programs")
    complaints = [f'{block.page}:{block.line}: no test compiles this block. In test/docs/'
                  f'{slug(block.page.stem)}.cpp, add: #include "{name}.inc"'
                  for name, block in blocks.items() if name not in included and name not in programs]
    return "\n".join(complaints) or None


def run(name, executable):
    printed = subprocess.run([executable], stdout=subprocess.PIPE, text=True, check=True).stdout
    expected = blocks[name].output
    if expected is not None and printed != expected:
        return f"The page says:\n{expected}The program prints:\n{printed}"
    return None


sys.exit({"extract": extract, "check": check, "run": run}[sys.argv[1]](*sys.argv[2:]))
