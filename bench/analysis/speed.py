"""Which of two results trains faster, if the seeds can tell."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from msgspec.structs import replace as with_fields

from bench.analysis.summary import Result
from bench.core.metrics import METRICS
from bench.stats.intervals import Interval, paired_by_seed
from bench.stats.verdict import Verdict, two_sided

# One process can be biased by up to 3% however many seeds it runs, so a smaller gap proves nothing.
SPEED_MARGIN = 0.05


def sampled_stock(results: Iterable[Result]) -> Iterator[Result]:
    """For each result that has an estimate for the stock loop, a result with that as its time."""
    for result in results:
        timed = tuple(
            with_fields(trial, metrics=trial.metrics | {"train_s": seconds})
            for trial in result.timed
            if (seconds := trial.metrics.get("stock_train_s"))
        )
        if timed:
            row = replace(
                result.row,
                loop="stock",
                train_s=result.row.stock_train_s,
                train_s_per_epoch=METRICS["train_s_per_epoch"].average(timed),
            )
            yield replace(result, case=with_fields(result.case, loop="stock"), row=row, timed=timed)


def speed_up(fast: Result, slow: Result) -> Interval | None:
    """How many times as fast the first one trains, over the seeds that both have."""
    return paired_by_seed(slow.paces, fast.paces)


def times_as_long(slow: Result, fast: Result) -> float:
    """By medians, as the table has it."""
    return (slow.pace_s or 0) / (fast.pace_s or math.inf)


def pace(one: Result, other: Result) -> Verdict:
    """The first one's training time, judged against the other's."""
    interval = speed_up(other, one)
    return two_sided(interval, SPEED_MARGIN) if interval else "inconclusive"


def faster(one: Result, other: Result) -> bool:
    return pace(one, other) == "better"


def ranked(results: Iterable[Result]) -> list[Result]:
    """By median training time, or time per epoch; those without one come last."""
    return sorted(results, key=lambda result: result.pace_s or math.inf)


def leader(results: Iterable[Result]) -> Result | None:
    """The one that is faster than each of the others."""
    first, *others = ranked(results)
    return first if all(faster(first, other) for other in others) else None


def payback(fast: Result, plain: Result) -> float | None:
    """After how many trainings a loop has earned back its longer set-up.

    Infinite for never; None if the seeds cannot tell.
    """
    if (found := pace(fast, plain)) in ("same", "worse"):
        return math.inf
    saved = (plain.pace_s or 0) - (fast.pace_s or 0)
    if fast.pace_metric != "train_s":
        saved *= fast.row.epochs_trained or 0
    extra, usual = fast.row.setup_s, plain.row.setup_s
    if found == "inconclusive" or saved <= 0 or extra is None or usual is None:
        return None
    return max(extra - usual, 0) / saved
