"""The overload suite's tables, and its chart of goodput and p99 against offered load."""

import math
import re

import chart
import tables

FIRST_HEADING = "## overload/"  # How this suite's part of the page starts.

COLOURS = {"at once": "#2f81f7", "by ticket": "#2da44e", "on the pool": "#a371f7", "coroutine": "#17a2b8",
           "gRPC": "#e5621c", "thread per call": "#8b949e"}
PANEL_WIDTH, TOP, BOTTOM = 350, 40, 290
LOADS = (0.5, 1, 2, 5, 10)


def by_load(cases, aspect):
    matches = ((re.fullmatch(rf"load-(.*)x-{aspect}", case.name), case) for case in cases)
    return {float(match[1]): case for match, case in matches if match}


def names_in(cases):
    return list(dict.fromkeys(name for case in cases for name in case.contenders))


def figures(cases):
    """Tables with a row for each contender, and then the targets that are missed."""
    def section(title, meaning, columns):
        rows = [[name, *(case.figure(name) if name in case.contenders else "" for case in columns.values())]
                for name in names_in(columns.values())]
        return f"{FIRST_HEADING}{title}\n\n{meaning}\n\n{tables.table(['Contender', *columns], rows)}\n" if rows else ""

    def loads(aspect):
        return {f"{load:g}×": case for load, case in by_load(cases, aspect).items()}

    def only(name, head):
        return {head: case for case in cases if case.name == name}

    return (section("goodput", "Calls that succeed in time, as a share of capacity, at each offered load.",
                    only("capacity", "Capacity") | loads("goodput"))
            + section("p99", "The latency of those calls, at each offered load.", loads("p99"))
            + section("fairness", "A polite client, beside another's 5,000 pipelined calls of 1 ms.",
                      only("fairness", "Worst wait"))
            + tables.missed_targets(cases, "Missed targets under overload"))


def colour_of(name):
    return next((colour for ending, colour in COLOURS.items() if name.endswith(ending)), chart.INK)


def curve(name, points):
    dashes = ' stroke-dasharray="5 4"' if "NATS" in name else ""
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour_of(name)}" stroke-width="2"{dashes}/>'


def panel(left, title, cases, ticks, height_of):
    """`height_of` maps a figure to between 0 and 1, and `ticks` maps figures to their labels."""
    def x_of(load):
        return left + PANEL_WIDTH * math.log(load / LOADS[0], LOADS[-1] / LOADS[0])

    def y_of(figure):
        return round(BOTTOM - (BOTTOM - TOP) * min(max(height_of(figure), 0), 1), 1)

    shapes = [chart.text(left, 16, title, style='font-size="14" font-weight="bold"'),
              chart.text(left + PANEL_WIDTH / 2, BOTTOM + 32, "Offered load, in multiples of capacity", "middle")]
    for load in LOADS:
        shapes += [chart.line(x_of(load), TOP, x_of(load), BOTTOM, 1 if load == 1 else 0.2),
                   chart.text(x_of(load), BOTTOM + 14, f"{load:g}×", "middle")]
    for figure, label in ticks.items():
        shapes += [chart.line(left, y_of(figure), left + PANEL_WIDTH, y_of(figure), 0.2),
                   chart.text(left - 6, y_of(figure), label, "end")]
    for name in reversed(names_in(cases.values())):
        medians = {load: case.contenders.get(name, {}).get("median") for load, case in cases.items()}
        points = [(x_of(load), y_of(figure)) for load, figure in medians.items() if figure is not None]
        shapes.append(curve(name, points))
        shapes += [f'<circle cx="{x:.1f}" cy="{y}" r="2.5" fill="{colour_of(name)}"/>' for x, y in points]
    return shapes


def svg(cases):
    shapes = panel(50, "Goodput, as a share of capacity", by_load(cases, "goodput"),
                   {share: f"{share}%" for share in (0, 25, 50, 75, 90, 100)}, lambda share: share / 110)
    shapes += panel(474, "p99 of the calls that succeed, if any", by_load(cases, "p99"),
                    {ms * 1e6: f"{ms} ms" for ms in (0, 50, 100, 150, 200)}, lambda time: time / 220e6)
    y = BOTTOM
    for place, name in enumerate(names_in(cases)):
        x, y = 50 + 195 * (place % 4), BOTTOM + 60 + chart.LINE * (place // 4)
        shapes += [curve(name, [(x, y), (x + 24, y)]), chart.text(x + 30, y, name)]
    return chart.document(shapes, y + chart.LINE)
