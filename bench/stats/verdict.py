"""The one rule that turns an interval on a cost into a verdict."""

from dataclasses import astuple
from typing import Literal

from bench.stats.intervals import Interval

type Verdict = Literal["worse", "better", "same", "inconclusive"]


def verdict(cost: Interval, margin: float) -> Verdict:
    """A change needs an estimate beyond the margin and an interval that excludes 1.

    "same" means that the interval rules out a loss beyond the margin.
    """
    if cost.ratio > 1 + margin and cost.low > 1:
        return "worse"
    if cost.ratio < 1 / (1 + margin) and cost.high < 1:
        return "better"
    return "same" if cost.high <= 1 + margin else "inconclusive"


def two_sided(cost: Interval, margin: float) -> Verdict:
    """The rule for rivals in one run, of which neither is the base.

    Each has a single process, whose own bias no seed averages out. So the margin is first granted
    to the one that looks worse, and "same" has to hold for each against the other.
    """
    sides: dict[Verdict, Interval] = {"worse": cost, "better": cost.inverse()}
    found = {
        name: verdict(Interval(*(end / (1 + margin) for end in astuple(side))), 0)
        for name, side in sides.items()
    }
    if losers := [name for name in sides if found[name] == "worse"]:
        return losers[0]
    return "inconclusive" if "inconclusive" in found.values() else "same"
