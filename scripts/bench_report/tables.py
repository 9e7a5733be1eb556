"""The results as Markdown, padded so that it reads in a terminal too."""

import results


def table(head, rows):
    widths = [max(map(len, column)) for column in zip(head, *rows)]
    lines = [head, ["-" * width for width in widths], *rows]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def ranking(cases):
    """Every standing, worst first."""
    ranked = sorted(results.standings(cases), key=lambda each: each.times)
    verdicts = [each.verdict for each in ranked]
    text = "## Against the best peer, worst first\n\n" + table(
        ["Ratio", "Case", "Contender", "Figure", "Best peer", "Figure"],
        [[f"{each.times:.2f}×", each.case.path, each.act, each.case.figure(each.act), each.peer,
          each.case.figure(each.peer)] for each in ranked])
    return text + "\nact is behind in {}, level in {} and ahead in {}.\n".format(
        *(verdicts.count(verdict) for verdict in ("behind", "level", "ahead")))


def missed_targets(cases, title="Missed targets"):
    targets = [(met, case.path, *rest) for case in cases for met, *rest in case.targets()]
    missed = [row for met, *row in targets if not met]
    text = f"## {title}: {len(missed)} of {len(targets)}\n"
    if missed:
        text += "\n" + table(["Case", "Contender", "Target", "Measured"], missed)
    return text


def sweep_of(case):
    return f"{case.suite}/{case.name.split('-')[0]}"


def figures(cases):
    """A table for each sweep, with a column for each contender."""
    sections = []
    for title in dict.fromkeys(map(sweep_of, cases)):
        members = [case for case in cases if sweep_of(case) == title]
        names = list(dict.fromkeys(name for case in members for name in case.contenders))
        rows = [[case.name, case.description,
                 *(case.figure(name) if name in case.contenders else "" for name in names),
                 ", ".join(f"{each.times:.2f}×" for each in case.standings())] for case in members]
        sections.append(f"## {title}\n\n" + table(["Case", "Work", *names, "act ÷ best peer"], rows))
    return "\n".join(sections)
