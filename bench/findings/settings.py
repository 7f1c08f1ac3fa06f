"""What a setting is worth: a swept value, a lower precision or a GPU."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.analysis.accuracy import best_on_validation, compare_errors
from bench.analysis.speed import pace, ranked
from bench.analysis.summary import Result, alike
from bench.analysis.sweeps import Sweep, sweeps
from bench.core.case import AXES
from bench.core.labels import grouped
from bench.stats.verdict import Verdict


@dataclass(frozen=True)
class BestValue:
    """By validation error, or by time if the setting changes no error."""

    sweep: Sweep
    best: Result | None  # None without validation rows, and along rows, which are no choice


@dataclass(frozen=True, kw_only=True)
class Gain:
    """A lower precision against float32, or a GPU against the CPU."""

    one: Result
    usual: Result
    time: Verdict
    error: Verdict


def best_values(results: Sequence[Result]) -> Iterator[BestValue]:
    for sweep in sweeps(results):
        by_value = grouped(
            (result for curve in sweep.curves for result in curve.points.values()),
            lambda result: getattr(result.row, sweep.axis),  # noqa: B023
        )
        quickest = [ranked(same)[0] for same in by_value.values()]
        if not AXES[sweep.axis].changes_errors:
            yield BestValue(sweep, ranked(quickest)[0])
        elif sweep.axis != "rows" and all(r.row.validation_error is not None for r in quickest):
            yield BestValue(sweep, best_on_validation(quickest))
        else:
            yield BestValue(sweep, None)


def _gain(one: Result, usual: Result) -> Gain:
    return Gain(one=one, usual=usual, time=pace(one, usual), error=compare_errors(one, usual))


def precision_gains(results: Sequence[Result]) -> Iterator[Gain]:
    """The fastest way to train in each lower precision, against the fastest in float32."""
    for ways in alike(results, "backend", "loop", "precision"):
        by_precision = grouped(ranked(ways), lambda result: result.row.precision)
        if usual := by_precision.pop("float32", None):
            yield from (_gain(same[0], usual[0]) for same in by_precision.values())


def gpu_gains(results: Sequence[Result]) -> Iterator[Gain]:
    for same in alike(results, "device"):
        if cpu := next((result for result in same if result.row.device == "cpu"), None):
            yield from (_gain(result, cpu) for result in same if result is not cpu)
