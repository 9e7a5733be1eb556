"""The results as an SVG chart: the field in one case, and then every standing as a dot."""

import math
import re
from html import escape

import results

HEADLINE = "calls/window-1024"

# A standing goes in the first row that matches CASE/CONTENDER, or else in one for its suite.
ROWS = {
    "Calls, 1 to a million in flight": r"calls/window-.*/act$",
    "Calls, both sides polling": r"calls/polling",
    "Calls, other ways of completing": r"calls/(window|completing|futures)",
    "Deferred methods, replies out of order": r"calls/(method|shuffled)",
    "Payloads, 0 to 8 MiB": r"calls/payload",
    "Structs and containers": r"calls/struct",
    "10 to 10,000 connections": r"calls/connections",
    "1 to 8 gateways": r"calls/gateways",
    "TLS, Unix sockets, strands": r"calls/(tls|unix|strand)",
    "Streams": r"calls/stream",
    "Latency under load, p50 to p99.9": r"calls/load-.*-p\d",
    "CPU for a call under load": r"calls/load-.*-cpu",
    "Redis client": r"channel/",
    "TCP echo through tags": r"echo/",
    "Dispatch by index or pointer": r"dispatch/(chained|batched).*/act by (index|pointer)",
    "Dispatch with deadlines": r"dispatch/(deadline|shuffled)",
    "Dispatch in other ways": r"dispatch/",
    "Chains": r"compose/(nested|forwarded)",
    "Combinators": r"compose/",
    "Memory": r"memory/",
    "Thread pool": r"pool/",
    "Timers": r"timers/",
    "Files": r"files/",
    "C bridge": r"c_bridge/",
    "Topics": r"topics/",
    "Reduce": r"reduce/",
    "Jobs, against plain calls": r"jobs/",
    "NATS": r"nats/",
    "Inspection, on against off": r"inspection/",
}

# Middle tones on no background, which read on a light page and on a dark one.
INK = "#777f89"
COLOURS = {"ahead": "#2f81f7", "level": "#8b949e", "behind": "#e5621c"}

WIDTH, LEFT, RIGHT, LINE = 840, 262, 716, 19
OCTAVES = 4  # On each side of 1×. Dots beyond that sit at the edge.


def text(x, y, words, anchor="start", style=""):
    return (f'<text x="{x:.1f}" y="{y}" dy="4" text-anchor="{anchor}" {style}>'
            f"{escape(words)}</text>")


def heading(y, words):
    return text(8, y, words, style='font-size="14" font-weight="bold"')


def draw_field(case, shapes, y):
    shapes.append(heading(y, f"Calls on one connection: {case.description}"))
    y += 6
    ranked = sorted(case.contenders.values(), key=lambda each: -each["median"])
    for each in ranked:
        y += LINE
        length = max((RIGHT - LEFT) * each["median"] / ranked[0]["median"], 1)
        colour = COLOURS["ahead" if each["is_act"] else "level"]
        shapes += [text(LEFT - 12, y, each["name"], "end"),
                   f'<rect x="{LEFT}" y="{y - 6}" width="{length:.1f}" height="12" fill="{colour}"/>',
                   text(LEFT + length + 6, y, case.figure(each["name"]))]
    return y + 2 * LINE


def x_of(times):
    octaves = min(max(math.log2(max(times, 1e-9)), -OCTAVES), OCTAVES)
    return LEFT + (RIGHT - LEFT) * (octaves + OCTAVES) / (2 * OCTAVES)


def in_rows(standings):
    rows = {label: [] for label in ROWS}
    for each in standings:
        path = f"{each.case.path}/{each.act}"
        labels = (label for label, pattern in ROWS.items() if re.match(pattern, path))
        rows.setdefault(next(labels, each.case.suite), []).append(each)
    return {label: members for label, members in rows.items() if members}


def line(x1, y1, x2, y2, opacity):
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{INK}" opacity="{opacity}"/>'


def draw_standings(standings, shapes, y):
    shapes.append(heading(y, "Every case: act against the best peer in it"))
    y += LINE + 4
    for verdict, times in (("behind", 1 / 4), ("level", 1), ("ahead", 4)):
        count = sum(each.verdict == verdict for each in standings)
        shapes.append(text(x_of(times), y, f"{count} {verdict}", "middle",
                           f'fill="{COLOURS[verdict]}" font-weight="bold"'))
    rows = in_rows(standings)
    bottom = y + LINE * (len(rows) + 1)
    for octave in range(-OCTAVES, OCTAVES + 1):
        x = x_of(2**octave)
        shapes += [line(x, y + 10, x, bottom - 8, 1 if octave == 0 else 0.2),
                   text(x, bottom + 2, f"{2**octave}×" if octave >= 0 else f"1/{2**-octave}", "middle")]
    for label, members in rows.items():
        y += LINE
        least, most = (pick(each.times for each in members) for pick in (min, max))
        shapes += [text(LEFT - 12, y, label, "end"), line(x_of(least), y, x_of(most), y, 0.5),
                   text(RIGHT + 16, y, f"{least:.2f} to {most:.2f}×")]
        shapes += [f'<circle cx="{x_of(each.times):.1f}" cy="{y}" r="4.5" opacity="0.8" '
                   f'fill="{COLOURS[each.verdict]}"/>' for each in members]
    return bottom + LINE


def svg(cases):
    shapes, y = [], 16
    for case in cases:
        if case.path == HEADLINE:
            y = draw_field(case, shapes, y)
    return document(shapes, draw_standings(results.standings(cases), shapes, y))


def document(shapes, height):
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
                      f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
                      *shapes, "</svg>\n"])
