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
_SHARED = 0.6  # of the trials' scatter, which neighbours share and so do not average out
_SCATTER = 0.06  # of a trial's log time, about what the kernel predicts
# How a case's log time follows the kernel's, and how far that is in doubt before and after fitting.
# Large matrix products follow it at 0.4, and steps that are mostly Python at 1 or more.
_SENSITIVITY, _SENSITIVITY_SD, _LEAST_SD = 0.9, 0.3, 0.1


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


def _slope(x: Values, y: Values, expected: float) -> tuple[float, float]:
    """Of centred values, with its error. It stays near `expected` as far as they say little."""
    prior = (_SCATTER / _SENSITIVITY_SD) ** 2
    weight = float(x @ x) + prior
    return (float(x @ y) + prior * expected) / weight, _SCATTER / math.sqrt(weight)


def _centred_logs(values: Values) -> Values:
    logs: Values = np.log(values)
    return logs - float(logs.mean())


def paired_speeds(ratios: Values, kernel_ratios: Values) -> Values:
    """The part of each pair's ratio that is owed to the core changing speed between its trials."""
    slope, _ = _slope(_centred_logs(kernel_ratios), _centred_logs(ratios), 0.0)
    return kernel_ratios ** min(max(slope, 0.0), 1.0)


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
    base: tuple[Values, Values],
    new: tuple[Values, Values],
    kernel_ratios: Values | None,
    alpha: float,
    bias: float,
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
    if kernel_ratios is not None:
        cpu = cpu / paired_speeds(cpu / old_cpu, kernel_ratios)
    return interleaved(old_cpu, cpu, alpha, bias).times(doubt), waited


def _level(costs: Values) -> tuple[float, float]:
    """A run's log cost, from its faster trials since noise only adds time, and their variance."""
    logs = np.sort(np.log(costs))
    kept = logs[: math.ceil(0.6 * len(logs))]
    tamed = np.minimum(logs, 2 * np.median(logs) - logs[0] + 0.02)  # one stall is not scatter
    return float(kept.mean()), float(tamed.var(ddof=1)) if len(logs) > 1 else 0.0


def separate(
    base: Sequence[Values], new: Sequence[Values], alpha: float, drift: float, doubt: float = 0.0
) -> Estimate:
    """Later runs against earlier ones, from each trial's cost.

    `drift` is the standard deviation to expect between runs of the same code on a quiet machine.
    A noisy one shows itself in the scatter of each run's trials, or of the runs of one side.
    """
    (old, old_variances), (now, variances) = (
        np.array([_level(costs) for costs in side]).T for side in (base, new)
    )
    scatter = _SHARED * math.sqrt(np.r_[old_variances, variances].mean())
    if len(base) + len(new) > 3:
        apart = np.r_[old - np.median(old), now - np.median(now)]
        scatter = max(scatter, float(np.abs(apart).sum()) / (len(apart) - 2))
    freedom = max(sum(len(costs) - 1 for costs in (*base, *new)), 1)
    share = math.sqrt(1 / len(base) + 1 / len(new))
    half_width = math.hypot(
        float(ndtri(alpha)) * math.hypot(drift * share, doubt),
        float(stdtrit(freedom, alpha)) * scatter * share,
    )
    return Estimate.around(_trimmed_mean(now) - _trimmed_mean(old), half_width)


def calibrated(
    base: Sequence[tuple[Values, Values]],
    new: Sequence[tuple[Values, Values]],
    alpha: float,
    drift: float,
) -> Estimate:
    """`separate`, from each trial's cost and the kernel's time beside it.

    A slow spell does not slow all code alike, so the case's own sensitivity is fitted, and a large
    correction widens the interval.
    """
    (old_costs, old_kernel), (costs, kernel) = (np.hstack(side) for side in (base, new))
    slope, error = _slope(
        np.r_[_centred_logs(old_kernel), _centred_logs(kernel)],
        np.r_[_centred_logs(old_costs), _centred_logs(costs)],
        _SENSITIVITY,
    )
    slope = min(max(slope, 0.0), 1.5)
    before, after = ([cost / speed**slope for cost, speed in side] for side in (base, new))
    doubt = math.hypot(error, _LEAST_SD) * math.log(np.median(kernel) / np.median(old_kernel))
    return separate(before, after, alpha, drift, doubt)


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
