"""A case's samples -> the ratio of a metric's cost, new ÷ base, with its interval."""

import math
from collections.abc import Sequence
from statistics import geometric_mean, median, mode

from bench.core.labels import grouped
from bench.core.metrics import Metric, Reader
from bench.core.trial import Trial
from bench.gate.samples import Samples
from bench.stats.intervals import Interval, between_runs, paired, paired_by_seed
from bench.stats.noise import disturbed_trials

_EXACT_FIT = 1 - 1e-12  # an R² that leaves only rounding, whose ratios mean nothing
_BLOCKED_RISK = 0.1  # its share of the risk: by chance alone it is often beyond the margin
_BUSY_DRIFT = 0.08  # other programs also take the caches, which no counter shows


def measured(trials: Sequence[Trial], metric: Metric) -> list[Trial]:
    """Those that have the metric. Times from unlike machines are never pooled."""
    found = [trial for trial in trials if metric.read(trial) is not None]
    machine = mode(trial.machine for trial in found) if found else None
    return [t for t in found if t.machine == machine or not metric.depends_on_machine]


def _by_process(samples: Samples, cost: Reader, confidence: float) -> Interval:
    """Identical code differs between processes, so the process is the unit of the interval."""
    pairs = zip(samples.processes or (), samples.base or (), samples.new, strict=True)
    ratios = [(p, now / then) for p, a, b in pairs if (then := cost(a)) and (now := cost(b))]
    typical = [median(r for _, r in same) for same in grouped(ratios, lambda r: r[0]).values()]
    return paired(typical or [1.0], [1.0] * (len(typical) or 1), confidence)


def _cpu_s(trial: Trial) -> float | None:
    return trial.metrics.get("train_cpu_s")


def blocking(samples: Samples, confidence: float) -> Interval:
    """What blocked time adds to the ratio of CPU times."""
    return _by_process(
        samples, lambda t: (cpu_s := _cpu_s(t)) and t.metrics["train_s"] / cpu_s, confidence
    )


def _training(samples: Samples, metric: Metric, confidence: float) -> Interval:
    """CPU time is steady under any load. Blocked time is not, where a framework idles by itself.

    So blocked time decides only where it is shown to change the ratio, or adds no noise to it.
    """
    whole, work = (_by_process(samples, cost, confidence) for cost in (metric.cost, _cpu_s))
    shift = blocking(samples, 1 - (1 - confidence) * _BLOCKED_RISK)
    if shift.low > 1 or shift.high < 1:
        return whole
    return min(whole, work, key=lambda each: each.high / each.ratio)


def _between_runs(samples: Samples, metric: Metric, confidence: float) -> tuple[Interval, float]:
    """A training's wait for a core is other programs' doing, and is left out."""
    sides = [measured(trials or (), metric) for trials in (samples.new, samples.base)]
    waits = [[t.metrics.get("train_queued_s", 0.0) for t in trials] for trials in sides]
    new, base = (
        [(metric.cost(t) or 0) - s * (metric.name == "train_s") for t, s in zip(*side, strict=True)]
        for side in zip(sides, waits, strict=True)
    )
    busy = metric.unit != "MB" and any(
        disturbed_trials((t.metrics["train_s"], s) for t, s in zip(*side, strict=True))
        for side in zip(sides, waits, strict=True)
    )
    drift = metric.drift + _BUSY_DRIFT * busy
    return between_runs([new], [base], drift, confidence), median(base)


def _errors(samples: Samples, metric: Metric, confidence: float) -> tuple[Interval, float]:
    then, now = metric.by_seed(samples.base or ()), metric.by_seed(samples.new)
    shared = {seed: then[seed] for seed in then.keys() & now.keys()}
    scores = (
        t.metrics.get("r2", 0)
        for t in (*measured(samples.base or (), metric), *measured(samples.new, metric))
    )
    level = _level(list((shared or then).values()))
    if shared and (shared.items() <= now.items() or min(scores) > _EXACT_FIT):
        return Interval(1, 1, 1), level
    unpaired = Interval(_level(list(now.values())) / (level or math.inf))
    return paired_by_seed(now, then, confidence) or unpaired, level


def _level(costs: Sequence[float]) -> float:
    return geometric_mean(costs) if min(costs) > 0 else median(costs)


def estimate(samples: Samples, metric: Metric, confidence: float) -> tuple[Interval, float]:
    """With the base's cost, of which the new side's is that multiple."""
    if not metric.depends_on_machine:
        return _errors(samples, metric, confidence)
    if samples.processes is None:
        return _between_runs(samples, metric, confidence)
    whole = [trial for trial in samples.base or () if "rmse" in trial.metrics]
    whole = whole or list(samples.base or ())  # only a training has errors, or is cut short
    level = median(metric.cost(trial) or 0 for trial in measured(whole, metric))
    if metric.name == "train_s" and samples.shared_core:
        return _training(samples, metric, confidence), level
    return _by_process(samples, metric.cost, confidence), level
