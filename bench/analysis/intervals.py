"""Ratios of paired measurements, with their uncertainty."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

_TINY = 1e-30  # stands in for a perfect error of zero, which has no logarithm
_WIDEST = 300.0  # keeps exp() finite


@dataclass(frozen=True)
class Interval:
    """A ratio and its bounds. One pair bounds nothing: `low` is 0 and `high` infinite."""

    ratio: float
    low: float
    high: float
    pairs: int

    @property
    def bounded(self) -> bool:
        return self.pairs > 1

    def above(self, margin: float) -> bool:
        return self.low > 1 + margin

    def below(self, margin: float) -> bool:
        return self.high < 1 / (1 + margin)

    def within(self, margin: float) -> bool:
        return 1 / (1 + margin) <= self.low and self.high <= 1 + margin


def paired_ratio(new: Sequence[float], base: Sequence[float], confidence: float = 0.95) -> Interval:
    """The geometric mean of `new[i] / base[i]`, with Student's interval on the log-ratios."""
    from scipy.special import stdtrit  # scipy.stats takes three times as long to import

    logs = np.log([max(a, _TINY) / max(b, _TINY) for a, b in zip(new, base, strict=True)])
    n, centre = len(logs), float(logs.mean())
    if n == 1:
        return Interval(math.exp(centre), 0.0, math.inf, n)
    quantile = float(stdtrit(n - 1, (1 + confidence) / 2))
    reach = min(quantile * float(logs.std(ddof=1)) / math.sqrt(n), _WIDEST)
    return Interval(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach), n)


def ratio_by_seed(
    new: Mapping[int, float], base: Mapping[int, float], confidence: float = 0.95
) -> Interval | None:
    """`paired_ratio` over the seeds that both sides have, if there are any."""
    seeds = sorted(new.keys() & base.keys())
    if not seeds:
        return None
    return paired_ratio([new[s] for s in seeds], [base[s] for s in seeds], confidence)
