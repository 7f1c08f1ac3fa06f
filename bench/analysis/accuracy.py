"""Whether errors differ: between backends, and between models."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

from bench.analysis.summary import ERROR_MARGIN, Result, alike
from bench.core.case import AXES
from bench.core.labels import grouped
from bench.core.metrics import ERRORS
from bench.stats.intervals import Interval, paired_by_seed
from bench.stats.verdict import two_sided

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


def pooled(results: Sequence[Result], metric: str) -> dict[int, float]:
    """Each seed's error, averaged over the results, so that no lucky backend speaks for a model."""
    cases = {result.index: result for result in results}.values()
    pairs = (pair for result in cases for pair in result.errors(metric).items())
    by_seed = grouped(pairs, lambda pair: pair[0])
    return {seed: statistics.fmean(error for _, error in same) for seed, same in by_seed.items()}


def against(one: Sequence[Result], other: Sequence[Result]) -> dict[str, Interval]:
    """One model's errors over another's, by metric; empty with under two shared seeds."""
    ratios = {m: paired_by_seed(pooled(one, m), pooled(other, m)) for m in ERRORS}
    return {metric: ratio for metric, ratio in ratios.items() if ratio and ratio.bounded}


@dataclass(frozen=True)
class Contender:
    """What stands for a model on one dataset: the sound backends of its best variant."""

    results: Sequence[Result]
    variants: int  # that it was chosen from

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def model(self) -> str:
        return self.first.row.model

    @property
    def fastest(self) -> Result:
        return min(self.results, key=lambda result: result.row.train_s or math.inf)

    @cached_property
    def errors(self) -> dict[int, float]:
        return pooled(self.results, "rmse")

    @property
    def rmse(self) -> float:
        return statistics.fmean(self.errors.values())


def contenders(results: Sequence[Result]) -> dict[str, Contender]:
    """By model, for results of one dataset and one number of rows."""
    models = grouped(alike(results, *SAME_TRAINING), lambda same: same[0].row.model)
    return {
        model: min((Contender(sound(v), len(variants)) for v in variants), key=lambda c: c.rmse)
        for model, variants in models.items()
    }


def unbeaten(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Of pairs of a time and an error, those that no other is below in both, the quickest first."""
    found: list[tuple[float, float]] = []
    for time, error in sorted(points):
        if not found or error < found[-1][1]:
            found.append((time, error))
    return found
