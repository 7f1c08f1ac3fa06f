"""Whether errors differ: between backends, and between models."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from bench.analysis.summary import ERROR_MARGIN, Result, alike
from bench.core.case import AXES
from bench.core.labels import grouped
from bench.core.metrics import ERRORS
from bench.stats.intervals import Interval, paired, paired_by_seed
from bench.stats.verdict import Verdict, two_sided

SAME_TRAINING = (*(name for name, axis in AXES.items() if not axis.changes_errors), "machine")


@dataclass(frozen=True)
class Gap:
    """One backend's error over another's."""

    metric: str
    one: Result
    other: Result
    interval: Interval

    @property
    def clear(self) -> bool:
        return two_sided(self.interval, ERROR_MARGIN) == "worse"


def gaps(rivals: Sequence[Result]) -> Iterator[Gap]:
    """For every ordered pair that shares two seeds or more."""
    # Among several comparisons one would differ by luck, so they share the 5% risk (Bonferroni).
    confidence = 1 - 0.05 / max(1, len(ERRORS) * math.comb(len(rivals), 2))
    for metric in ERRORS:
        for one, other in permutations(rivals, 2):
            interval = paired_by_seed(one.errors(metric), other.errors(metric), confidence)
            if interval and interval.bounded:
                yield Gap(metric, one, other, interval)


def sound(results: Sequence[Result]) -> list[Result]:
    """Without those whose RMSE is clearly above another's: a faulty backend is not the model."""
    worse = {gap.one.index for gap in gaps(results) if gap.clear and gap.metric == "rmse"}
    return [result for result in results if result.index not in worse] or list(results)


def compare_errors(one: Result, other: Result, metric: str = "rmse") -> Verdict:
    """The first one's error, judged against the other's seed by seed.

    Which of two models is better depends on the table's luck. Two ways to train one share that.
    """
    overlap = 0.0 if one.row.model == other.row.model else one.overlap
    interval = paired_by_seed(one.errors(metric), other.errors(metric), overlap=overlap)
    return two_sided(interval, ERROR_MARGIN) if interval else "inconclusive"


def error_ratio(one: Result, other: Result, metric: str = "rmse") -> float:
    """Of two errors as the table has them."""
    return paired([getattr(one.row, metric)], [getattr(other.row, metric)]).ratio


def can_compare(one: Result, other: Result) -> bool:
    """One seed gives no interval."""
    return len(one.errors("rmse").keys() & other.errors("rmse").keys()) > 1


def best_on_validation(variants: Sequence[Result]) -> Result:
    """Test rows only report. Without validation rows there is no choice, so it is the first."""
    return min(variants, key=lambda result: result.row.validation_error or math.inf)


def _quickest(ways: Sequence[Result]) -> Result:
    field = "total_s" if ways[0].case.is_own_network else "train_s"
    return min(sound(ways), key=lambda result: getattr(result.row, field) or math.inf)


def contenders(results: Sequence[Result]) -> dict[str, Result]:
    """The row that stands for each model, for results of one dataset and one number of rows.

    It is the quickest way to train a variant, so that no lucky backend speaks for the model.
    """
    variants = map(_quickest, alike(results, *SAME_TRAINING))
    models = grouped(variants, lambda result: result.row.model)
    return {model: best_on_validation(same) for model, same in models.items()}


def unbeaten(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Of pairs of a time and an error, those that no other is below in both, the quickest first."""
    found: list[tuple[float, float]] = []
    for time, error in sorted(points):
        if not found or error < found[-1][1]:
            found.append((time, error))
    return found
