"""The one rule that turns an interval on a cost into a verdict."""

from typing import Literal

from bench.stats.intervals import Interval

Verdict = Literal["worse", "better", "same", "inconclusive"]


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
    """For rivals, of which neither is the base: "same" has to hold for each against the other."""
    found = verdict(cost, margin)
    return "inconclusive" if found == "same" != verdict(cost.inverse(), margin) else found
