"""Which of two results trains faster, if the seeds can tell."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from msgspec.structs import replace as with_fields

from bench.analysis.summary import Result
from bench.stats.intervals import paired_by_seed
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
            row = replace(result.row, loop="stock", train_s=result.row.stock_train_s)
            case = with_fields(result.case, loop="stock")
            yield replace(result, case=case, row=row, timed=timed, estimated=True)


def times_as_long(slow_s: float | None, fast_s: float | None) -> float:
    """A speed-up. It is always the ratio of two times as the table has them."""
    return (slow_s or 0) / (fast_s or math.inf)


def compare_times(one: Mapping[int, float], other: Mapping[int, float]) -> Verdict:
    """The first one's seconds, judged against the other's seed by seed."""
    interval = paired_by_seed(one, other)
    return two_sided(interval, SPEED_MARGIN) if interval else "inconclusive"


def pace(one: Result, other: Result) -> Verdict:
    return compare_times(one.times, other.times)


def faster(one: Result, other: Result) -> bool:
    return pace(one, other) == "better"


def ranked(results: Iterable[Result]) -> list[Result]:
    """By median training time; those without one come last."""
    return sorted(results, key=lambda result: result.row.train_s or math.inf)
