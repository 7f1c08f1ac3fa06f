"""Time to a target error, as AlgoPerf measures it."""

import math
import statistics
from collections.abc import Iterable, Mapping
from itertools import accumulate

from bench.core.labels import grouped
from bench.core.trial import Trial
from bench.store.run import StoredRun

TARGET_MARGIN = 0.05  # above the lowest validation error of any model on the same split

type Targets = Mapping[tuple[int, int], float]  # by case and seed


def progress(trial: Trial) -> list[tuple[float, float]]:
    """Seconds of training and the validation error by then. Some models tell only their last."""
    if (last := trial.metrics.get("validation_error")) is None:
        return []
    by_epoch = zip(accumulate(trial.epoch_s), trial.validation_errors, strict=False)
    return [*by_epoch, (trial.metrics["train_s"], last)]


def targets(run: StoredRun) -> Targets:
    """For the trials that held validation rows back."""
    cases, datasets = run.header.cases, run.header.study.get("datasets", {})

    def split(trial: Trial) -> tuple[object, ...]:
        case = cases[trial.case]
        # With a frame a model gets the target itself, where the others may get its logarithm.
        logged = datasets.get(case.dataset, {}).get("log_target") is not None
        return case.checksum, trial.seed, logged and case.definition.input == "frame"

    found: dict[tuple[int, int], float] = {}
    validated = (trial for trial in run.trials if "validation_error" in trial.metrics)
    for same in grouped(validated, split).values():
        lowest = min(error for trial in same for _, error in progress(trial))
        found |= {(trial.case, trial.seed): lowest * (1 + TARGET_MARGIN) for trial in same}
    return found


def time_to_target(trials: Iterable[Trial], wanted: Targets) -> tuple[float | None, int | None]:
    """The median over all seeds, if most got there, and how many did."""
    times = [
        next((s for s, error in progress(trial) if error <= wanted[key]), math.inf)
        for trial in trials
        if (key := (trial.case, trial.seed)) in wanted
    ]
    if not times:
        return None, None
    median = statistics.median(times)
    return median if median < math.inf else None, sum(map(math.isfinite, times))
