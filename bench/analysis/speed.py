"""Which of two results trains faster, if the seeds can tell."""

import math
from collections.abc import Iterable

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


def payback(loops: dict[str, Result]) -> float | None:
    """After how many trainings one backend's `compiled` loop has earned back its set-up time.

    Against its best loop without a compiler. Infinite for never; None if the seeds cannot tell.
    """
    compiled, plain = loops["compiled"], loops.get("tuned") or loops["stock"]
    interval = speed_up(compiled, plain)
    if interval and interval.high <= 1 + SPEED_MARGIN:
        return math.inf
    saved = (plain.row.train_s or 0) - (compiled.row.train_s or 0)
    extra, usual = compiled.row.setup_s, plain.row.setup_s
    if not faster(compiled, plain) or saved <= 0 or extra is None or usual is None:
        return None
    return max(1, math.ceil((extra - usual) / saved))
