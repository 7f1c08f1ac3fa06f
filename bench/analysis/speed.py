"""Which of two results trains faster, if the seeds can tell."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from bench.analysis.intervals import Interval, ratio_by_seed
from bench.analysis.summary import Result

# One process can be biased by up to 3% however many seeds it runs, so a smaller gap proves nothing.
SPEED_MARGIN = 0.05


def speed_up(fast: Result, slow: Result) -> Interval | None:
    """How many times as fast the first one trains, over the seeds that both have."""
    return ratio_by_seed(slow.times, fast.times)


def faster(one: Result, other: Result) -> bool:
    interval = speed_up(one, other)
    return interval is not None and interval.above(SPEED_MARGIN)


def ranked(results: Iterable[Result]) -> list[Result]:
    """By median training time; those without one come last."""
    return sorted(results, key=lambda result: result.row.train_s or math.inf)


def leader(results: Iterable[Result]) -> Result | None:
    """The one that is faster than each of the others."""
    first, *others = ranked(results)
    return first if all(faster(first, other) for other in others) else None


@dataclass(frozen=True)
class Payback:
    """After how many trainings compiling has earned back its set-up time."""

    against: str  # a loop
    trainings: float | None  # infinite: never; None: the seeds cannot tell


def payback(loops: dict[str, Result]) -> Payback | None:
    """For one backend's results by loop, against the best loop that needs no compiler."""
    compiled, plain = loops.get("compiled"), loops.get("tuned") or loops.get("stock")
    if not (compiled and plain):
        return None
    interval = speed_up(compiled, plain)
    saved = (plain.row.train_s or 0) - (compiled.row.train_s or 0)
    if interval and interval.high <= 1 + SPEED_MARGIN:
        return Payback(plain.row.loop, math.inf)
    setups = compiled.row.setup_s, plain.row.setup_s
    if not faster(compiled, plain) or saved <= 0 or setups[0] is None or setups[1] is None:
        return Payback(plain.row.loop, None)
    return Payback(plain.row.loop, max(1, math.ceil((setups[0] - setups[1]) / saved)))
