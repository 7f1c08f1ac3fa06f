"""From an estimate to a verdict. Pure functions of numbers; every metric is a cost here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bench.analysis.intervals import paired_ratio
from bench.gate.estimates import Estimate

Verdict = Literal["worse", "better", "same", "inconclusive"]

LOOKS = (12, 20, 32, 60, 100)  # pairs after which a live comparison may stop
LEAST_MEASUREMENTS = 3  # of a suspect case, before `check` fails
MEASUREMENTS = 8  # at most
BASELINE_RUNS = 5

# One-sided chances of a false alarm, each shared among a command's cases.
LIVE_ALPHA = 0.001  # at each of five looks
LIVE_ACCURACY_ALPHA = 0.0005  # for each of two errors too
STORED_ALPHA = 0.005

ERRORS = ("rmse", "mae")
ACCURACY_THRESHOLD = 0.02
_GROSS_LOSS = 1.10


@dataclass(frozen=True)
class Rule:
    threshold: float  # the smallest change that counts, as a fraction
    floor: float  # and as an amount, in seconds or megabytes
    noise: float  # the standard deviation of the log, between processes running the same code


LIVE = {
    "train_s": Rule(0.03, 2e-4, 0.007),
    "predict_rows_per_s": Rule(0.15, 1e-5, 0.03),
    "predict_latency_s": Rule(0.15, 1e-5, 0.03),
    "peak_rss_mb": Rule(0.05, 10.0, 0.005),
    "peak_gpu_mb": Rule(0.05, 10.0, 0.005),
}
STORED = {
    "train_s": Rule(0.10, 1e-3, 0.025),
    "predict_rows_per_s": Rule(0.30, 3e-5, 0.10),
    "predict_latency_s": Rule(0.30, 3e-5, 0.10),
    "peak_rss_mb": Rule(0.10, 20.0, 0.015),
    "peak_gpu_mb": Rule(0.10, 20.0, 0.015),
}
UNCALIBRATED_NOISE = 0.05


def live(estimate: Estimate, threshold: float) -> Verdict:
    """At 3%: worse when surely slower and over 3%, the same when surely under 5%."""
    # Looking five times would otherwise flag a change just under a wide threshold.
    proof = 1 + max(0.0, threshold - 0.03) / 2
    for verdict, side in _sides(estimate):
        if side.ratio > 1 + threshold and side.low > proof:
            return verdict
    within = estimate.ratio <= 1 + threshold and estimate.high < 1 + threshold * 5 / 3
    return "same" if within else "inconclusive"


def training(work: Estimate, waited: Estimate, threshold: float) -> Estimate:
    """Waiting that is not proved cannot excuse more work, but it does stand in the way of same."""
    if not waited.low <= 1 <= waited.high:
        return work.times(waited)
    if live(work, threshold) in ("worse", "better"):
        return work
    return work.times(Estimate(1, waited.low, waited.high))


def stored(estimate: Estimate, threshold: float, raw: float) -> Verdict:
    """At 10%: worse when surely slower and over 10%, inconclusive from 5%.

    `raw`, the ratio without calibration, has to point the same way: a correction alone is no proof.
    """
    for (verdict, side), plain in zip(_sides(estimate), (raw, 1 / raw), strict=True):
        if side.ratio > 1 + threshold and side.low > 1 and plain > 1:
            return verdict
    warning = 1 + max(threshold / 2, threshold - 0.05)
    return "inconclusive" if estimate.ratio > warning else "same"


def accuracy(
    base: Sequence[float], new: Sequence[float], threshold: float, alpha: float
) -> tuple[Estimate, Verdict]:
    """Errors paired by seed. Identical errors are the same.

    Any change of rounding scatters every case's errors, so a small loss needs the strict `alpha`.
    One of over 10% is beyond such scatter, and a 95% interval will do.
    """
    if base == new:
        return Estimate(1.0, 1.0, 1.0), "same"
    interval = paired_ratio(new, base, 1 - 2 * alpha)
    if not 1 / _GROSS_LOSS < interval.ratio < _GROSS_LOSS:
        interval = paired_ratio(new, base, 1 - 2 * max(alpha, 0.025))
    estimate = Estimate(interval.ratio, interval.low, interval.high)
    for verdict, side in _sides(estimate):
        if side.ratio > 1 + threshold and side.low > 1:
            return estimate, verdict
    return estimate, "same" if estimate.ratio <= 1 + threshold else "inconclusive"


def _sides(estimate: Estimate) -> tuple[tuple[Verdict, Estimate], ...]:
    return ("worse", estimate), ("better", estimate.inverse())
