"""Reads the JSON that the benchmark programs write."""

import json
from dataclasses import dataclass

TIE = 1.05  # Ratios this near to 1 are within the drift between rounds.


@dataclass(frozen=True)
class Standing:
    """One of act's contenders beside the best peer of its case. Above 1, act is ahead."""

    case: "Case"
    act: str
    peer: str
    times: float

    @property
    def verdict(self):
        return "ahead" if self.times > TIE else "behind" if self.times < 1 / TIE else "level"


class Case:
    def __init__(self, suite, entry):
        self.suite = suite
        self.name = entry["name"]
        self.path = f"{suite}/{self.name}"
        self.description = entry["description"]
        self.unit = entry["unit"]
        self.contenders = {each["name"]: each for each in entry["contenders"]}
        self.ratios = entry["ratios"]

    def figure(self, contender):
        return with_unit(self.contenders[contender]["median"], self.unit)

    def standings(self):
        for name in self.contenders:
            rivals = [(each["times"], each["peer"]) for each in self.ratios
                      if each["act"] == name and not self.contenders[each["peer"]]["is_act"]]
            if rivals:
                times, peer = min(rivals)
                yield Standing(self, name, peer, times)

    def targets(self):
        """Yields (met, contender, wanted, measured)."""
        for each in self.ratios:
            if "target" in each:
                wanted = f"{each['target']:.3g}× {each['peer']}"
                yield each["met"], each["act"], wanted, f"{each['times']:.2f}×"
        for name, each in self.contenders.items():
            if "limit" in each:
                bound = "least" if self.unit in ("per_second", "percent") else "most"
                wanted = f"at {bound} {with_unit(each['limit'], self.unit)}"
                yield each["met"], name, wanted, self.figure(name)


def with_unit(figure, unit):
    if figure is None:  # The latency of no calls.
        return "none"
    if unit == "percent":
        return f"{figure:.0f}%"
    suffixes = {"per_second": ["/s", "k/s", "M/s", "G/s"], "nanoseconds": [" ns", " µs", " ms", " s"],
                "bytes": [" B"], "allocations": [""]}[unit]
    while figure >= 999.5 and len(suffixes) > 1:
        figure /= 1000
        del suffixes[0]
    return f"{figure:.3g}{suffixes[0]}"


def load(files):
    suites = (json.loads(file.read_text(encoding="utf-8")) for file in files)
    return [Case(suite["suite"], entry) for suite in suites for entry in suite["cases"]]


def standings(cases):
    return [each for case in cases for each in case.standings()]
