"""Ranks benchmark results against the best peer, and can write their tables and their charts."""

import argparse
from pathlib import Path

import chart
import overload
import results
import tables

HEADING = """# Benchmark results

Written by `scripts/bench`. [Benchmarks](benchmarks.md) has the method, the peers and the reasons. A ratio
over 1 favours `act`; the last column has one for each of its contenders.
"""

parser = argparse.ArgumentParser(prog="python3 scripts/bench_report", description=__doc__)
parser.add_argument("files", nargs="+", type=Path, help="what the suites wrote with --json")
parser.add_argument("--pages", type=Path, metavar="FOLDER", help="write results.md and the charts here")
chosen = parser.parse_args()


def write(name, text):
    if chosen.pages:
        (chosen.pages / name).write_text(text, encoding="utf-8")


def earlier_page():
    """The three parts of results.md: that of the other suites, that of gRPC and that of overload."""
    if not chosen.pages or not (chosen.pages / "results.md").exists():
        return HEADING, "", ""
    page = (chosen.pages / "results.md").read_text(encoding="utf-8")
    rest, overload_mark, third = page.partition(f"\n{overload.FIRST_HEADING}")
    first, grpc_mark, second = rest.partition("\n## grpc/")
    return first, grpc_mark + second, overload_mark + third


try:
    cases = results.load(chosen.files)
    races_part, grpc_part, overload_part = earlier_page()  # A part that did not run keeps its figures.
    if races := [case for case in cases if case.suite not in ("grpc", "overload")]:
        missed = tables.missed_targets(races)
        print(f"{tables.ranking(races)}\n{missed}")
        races_part = f"{HEADING}\n{missed}\n{tables.figures(races)}"
        write("chart.svg", chart.svg(races))
    if calls := [case for case in cases if case.suite == "grpc"]:
        grpc_part = f"\n{tables.figures(calls)}\n{tables.missed_targets(calls, 'Missed targets of gRPC')}"
        print(grpc_part)
    if loads := [case for case in cases if case.suite == "overload"]:
        overload_part = f"\n{overload.figures(loads)}"
        print(overload_part)
        write("overload.svg", overload.svg(loads))
    write("results.md", races_part + grpc_part + overload_part)
except (OSError, ValueError) as error:
    parser.exit(1, f"error: {error}\n")
