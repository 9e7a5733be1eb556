"""Ranks benchmark results against the best peer, and can write their tables and their chart."""

import argparse
from pathlib import Path

import chart
import results
import tables

HEADING = """# Benchmark results

Written by `scripts/bench`. [Benchmarks](benchmarks.md) has the method, the peers and the reasons. A ratio
over 1 favours `act`; the last column has one for each of its contenders.
"""

parser = argparse.ArgumentParser(prog="python3 scripts/bench_report", description=__doc__)
parser.add_argument("files", nargs="+", type=Path, help="what the suites wrote with --json")
parser.add_argument("--markdown", type=Path, metavar="FILE", help="write every figure here")
parser.add_argument("--chart", type=Path, metavar="FILE", help="draw an SVG here")
chosen = parser.parse_args()

try:
    cases = results.load(chosen.files)
    missed = tables.missed_targets(cases)
    print(f"{tables.ranking(cases)}\n{missed}")
    if chosen.markdown:
        chosen.markdown.write_text(f"{HEADING}\n{missed}\n{tables.figures(cases)}", encoding="utf-8")
    if chosen.chart:
        chosen.chart.write_text(chart.svg(cases), encoding="utf-8")
except (OSError, ValueError) as error:
    parser.exit(1, f"error: {error}\n")
