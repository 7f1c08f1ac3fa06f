"""How much more one side costs than the other. Pure functions of numbers.

Training time is estimated in two factors. CPU time gives the work, and other programs hardly
disturb it. Wall time ÷ CPU time, the stretch, gives the waiting: other programs raise it in some
trials, a sleep or a lost thread in all of them, so it is read from the least disturbed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, ndtri, stdtrit

Values = NDArray[np.float64]

PROCESSES = 4  # a side, in a live comparison; pair i is measured by process i % PROCESSES
_TRIM = 0.2
_CORRECTION_ERROR = 0.6  # where the kernel took 1.8 times as long, predicting took up to 2.6


@dataclass(frozen=True)
class Estimate:
    """New ÷ base, with its interval."""

    ratio: float
    low: float
    high: float

    @classmethod
    def around(cls, log_ratio: float, half_width: float) -> "Estimate":
        return cls(*(math.exp(log_ratio + side * min(half_width, 20)) for side in (0, -1, 1)))

    def times(self, other: "Estimate") -> "Estimate":
        return Estimate(self.ratio * other.ratio, self.low * other.low, self.high * other.high)

    def inverse(self) -> "Estimate":
        return Estimate(1 / self.ratio, 1 / self.high, 1 / self.low if self.low else math.inf)


def _trimmed_mean(values: Values) -> float:
    cut = int(_TRIM * len(values))
    return float(np.sort(values)[cut : len(values) - cut].mean())


def interleaved(base: Values, new: Values, alpha: float, bias: float) -> Estimate:
    """The trimmed mean of adjacent pairs' log-ratios, with Yuen's interval.

    More pairs do not average out a process's own bias, so the interval allows for the spread
    between the processes, and for `bias`, the standard deviation to expect of one.
    """
    logs = np.log(new / base)
    n, cut = len(logs), int(_TRIM * len(logs))
    kept = n - 2 * cut
    winsorised = np.clip(logs, *np.sort(logs)[[cut, n - cut - 1]])
    within = winsorised.var(ddof=1) * (n - 1) / (kept * (kept - 1))
    between = np.var([winsorised[i::PROCESSES].mean() for i in range(PROCESSES)], ddof=1)
    error = math.sqrt(max(within, between / PROCESSES) + 2 * bias**2 / PROCESSES)
    return Estimate.around(_trimmed_mean(logs), -float(stdtrit(kept - 1, alpha)) * error)


def waiting(base: Values, new: Values, alpha: float) -> Estimate:
    """The ratio of two sides' stretch.

    Between bursts of load the undisturbed trials tell it exactly, and order statistics bound it.
    Under a constant load there are none, and the pairs tell it better.
    """

    def at(quantile: float) -> Estimate:
        ranks = np.searchsorted(bdtr(np.arange(n + 1), n, quantile), [alpha, 0.5, 1 - alpha])
        (old_low, old, old_high), (low, middle, high) = (
            np.take(np.sort(side), ranks - np.array([1, 0, 0]), mode="clip").tolist()
            for side in (base, new)
        )
        return Estimate(middle / old, low / old_high, high / old_low)

    n = len(base)
    # The lowest tenth needs fewer undisturbed trials, but takes many pairs to bound from below.
    quantiles = [0.25, 0.1] if 0.9**n < alpha else [0.25]
    ways = [*map(at, quantiles), interleaved(base, new, alpha, 0.0)]
    return min(ways, key=lambda estimate: estimate.high / estimate.low)


def cache_cost(stretch: float) -> float:
    """By how much taking turns on a core can raise CPU time: a quarter, on half of a core."""
    return math.cbrt(min(max(stretch, 1.0), 2.0))


def work_and_waiting(
    base: tuple[Values, Values], new: tuple[Values, Values], alpha: float, bias: float
) -> tuple[Estimate, Estimate]:
    """The two factors, from each side's wall and CPU times in adjacent pairs.

    Where one side met more of other programs than the other, its CPU time is suspect as well.
    """
    (old_wall, old_cpu), (wall, cpu) = base, new
    waited = waiting(old_wall / old_cpu, wall / cpu, alpha)
    met = math.exp(_trimmed_mean(np.log(wall / cpu * old_cpu / old_wall)))
    doubt = Estimate(
        1, 1 / cache_cost(met / max(waited.low, 1)), cache_cost(min(waited.high, 1) / met)
    )
    return interleaved(old_cpu, cpu, alpha, bias).times(doubt), waited


def fastest(values: Values) -> float:
    """The mean of the faster half. Noise only ever adds time."""
    return float(np.sort(values)[: max(1, len(values) // 2)].mean())


@dataclass(frozen=True)
class Level:
    """One run's cost on a log scale, and how far its own trials leave that in doubt."""

    log: float
    error: float

    @classmethod
    def of(cls, values: Values, calibration: Values | None = None) -> "Level":
        level = math.log(fastest(values))
        # The faster half lies 0.8 standard deviations below the median.
        spread = (math.log(np.median(values)) - level) / 0.8
        speed = 0.0 if calibration is None else math.log(fastest(calibration))
        return cls(level - speed, max(spread, 0.0) / math.sqrt(len(values)))


def separate(base: Sequence[Level], new: Level, alpha: float, drift: float) -> Estimate:
    """One run against the median of earlier ones.

    `drift` is the standard deviation to expect between runs of the same code, which the trials of
    one process cannot show. It is raised to what the earlier runs did show.
    """
    logs = np.array([level.log for level in base])
    centre = float(np.median(logs))
    drift = max(drift, 1.48 * float(np.median(np.abs(logs - centre))) if len(base) > 2 else 0)
    old_error = float(np.median([level.error for level in base]))
    variance = (drift**2 + old_error**2) / len(base) + drift**2 + new.error**2
    return Estimate.around(new.log - centre, -float(ndtri(alpha)) * math.sqrt(variance))


def corrected(calibrated: Estimate, raw: Estimate) -> Estimate:
    """A slow spell does not slow all code alike, so a large correction is also a rough one."""
    doubt = _CORRECTION_ERROR * abs(math.log(raw.ratio / calibrated.ratio))
    own = math.log(calibrated.ratio / calibrated.low), math.log(calibrated.high / calibrated.ratio)
    below, above = (math.exp(math.hypot(reach, doubt)) for reach in own)
    return Estimate(calibrated.ratio, calibrated.ratio / below, calibrated.ratio * above)


@dataclass(frozen=True)
class Stretch:
    """Wall ÷ CPU time in those of a run's trials that waited least."""

    value: float
    disturbed: bool  # other programs could account for it

    @classmethod
    def of(cls, wall: Values, cpu: Values, held_up: NDArray[np.bool_]) -> "Stretch":
        """`held_up` marks the trials whose calibration kernel was pre-empted.

        A sleep delays several trials alike, and leaves the kernel alone.
        """
        waits = wall - cpu
        quiet = waits < waits.min() + 0.03 * np.median(wall)
        disturbed = quiet.sum() < min(2, len(wall)) or held_up[quiet].any()
        return cls(float(wall[quiet].sum() / cpu[quiet].sum()), bool(disturbed))
