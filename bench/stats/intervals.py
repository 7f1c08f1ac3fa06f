"""The ratio of two sides' measurements, with its uncertainty."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_TINY = 1e-30  # stands in for a perfect error of zero, which has no logarithm
_WIDEST = 300.0  # keeps exp() finite
_UNKNOWN_SCATTER = 0.1  # of the logarithm, where a side has a single figure
_RUN_OVER_TRIAL = 1.3  # on a noisy machine, runs differ by more than the trials of one run do
_FREEDOM = 8  # how well a run's scatter and the usual drift tell its error


@dataclass(frozen=True)
class Interval:
    """New ÷ base, and its bounds. Where nothing bounds it, `low` is 0 and `high` infinite."""

    ratio: float
    low: float = 0.0
    high: float = math.inf

    @property
    def bounded(self) -> bool:
        return self.high < math.inf

    def inverse(self) -> Interval:
        return Interval(1 / self.ratio, 1 / self.high, 1 / self.low if self.low else math.inf)


def import_quantile() -> Callable[[float, float], Any]:
    """Of Student's t. It is slow to import, so those who wait for workers call this meanwhile."""
    from scipy.special import stdtrit  # scipy.stats takes three times as long again

    return stdtrit


def _student(centre: float, error: float, freedom: float, confidence: float) -> Interval:
    reach = min(float(import_quantile()(freedom, (1 + confidence) / 2)) * error, _WIDEST)
    return Interval(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))


def paired(
    new: Sequence[float], base: Sequence[float], confidence: float = 0.95, overlap: float = 0.0
) -> Interval:
    """The geometric mean of `new[i] / base[i]`, with Student's interval on the log-ratios.

    Splits of one table share rows, so their errors are not independent. `overlap` is test rows over
    fitted rows, by which Nadeau and Bengio (2003) correct the variance.
    """
    logs = np.log([max(a, _TINY) / max(b, _TINY) for a, b in zip(new, base, strict=True)])
    if (n := len(logs)) == 1:
        return Interval(math.exp(logs[0]))
    return _student(
        float(logs.mean()), float(logs.std(ddof=1)) * math.sqrt(1 / n + overlap), n - 1, confidence
    )


def paired_by_seed(
    new: Mapping[int, float],
    base: Mapping[int, float],
    confidence: float = 0.95,
    overlap: float = 0.0,
) -> Interval | None:
    """`paired` over the seeds that both sides have, if there are any."""
    seeds = sorted(new.keys() & base.keys())
    return (
        paired([new[s] for s in seeds], [base[s] for s in seeds], confidence, overlap)
        if seeds
        else None
    )


def between_runs(
    new: Sequence[Sequence[float]], base: Sequence[Sequence[float]], drift: float, confidence: float
) -> Interval:
    """Runs measured at different times, each given as its trials' values.

    Whatever slows a machine tends to last for a whole run, so more trials do not average it out.
    A run's level is taken to be uncertain by its trials' whole scatter, and by `drift`. Where a
    side has several runs, their own spread says how much runs differ.
    """
    levels, variance = [], 0.0
    for side in (new, base):
        runs = [np.log(np.maximum(run, _TINY)) for run in side]
        own = np.array([np.median(run) for run in runs])
        levels.append(float(np.median(own)))
        if len(runs) > 1:  # a standard deviation that a few busy hours do not inflate
            scatter = 1.4826 * float(np.median(np.abs(own - levels[-1])))
        else:
            scatter = (
                _RUN_OVER_TRIAL * float(runs[0].std(ddof=1))
                if len(runs[0]) > 1
                else _UNKNOWN_SCATTER
            )
        variance += (scatter**2 + drift**2) / len(runs)
    freedom = max(len(new) + len(base) - 2, _FREEDOM)
    return _student(levels[0] - levels[1], math.sqrt(variance), freedom, confidence)
