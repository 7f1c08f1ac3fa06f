"""One stored run against another."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.analysis.changes import changed_settings, match
from bench.core.errors import BenchError
from bench.core.limits import Limit
from bench.core.metrics import Metric
from bench.gate.judge import Standard, judge_case, remarks, vanished
from bench.gate.judgement import Judgement, MetricVerdict
from bench.gate.sides import Side, changes, sides_of
from bench.stats.intervals import Interval, between_runs
from bench.stats.noise import disturbed_trials
from bench.store import pytest_benchmark
from bench.store.folder import find_run
from bench.store.run import StoredRun, read_run

_BUSY_DRIFT = 0.08  # other programs also take the caches, which no counter shows


def open_run(reference: str | Path, results: Path) -> StoredRun:
    """A stored run, or a JSON file of pytest-benchmark's."""
    path = find_run(reference, results)
    if path.suffix.lower() == ".json":
        return pytest_benchmark.read(path)
    return read_run(path, brief=True)


def _companions(side: Side) -> set[str]:
    """The work that shared a case's process, and may have left memory behind in it."""
    sharing = (case for case in side.run.header.cases if case.worker == side.case.worker)
    return {repr((case.dataset, case.rows, case.definition)) for case in sharing}


def _was_busy(side: Side) -> bool:
    timed = (trial.metrics for trial in side.result.timed)
    return bool(disturbed_trials((m["train_s"], m.get("train_queued_s", 0.0)) for m in timed))


def _costs(side: Side, metric: Metric) -> list[float]:
    """A training's wait for a core is other programs' doing, and is left out."""
    waits = {t.seed: t.metrics.get("train_queued_s", 0.0) for t in side.result.timed}
    return [
        cost - waits[seed] * (metric.name == "train_s") for seed, cost in side.costs(metric).items()
    ]


def _estimate(
    base: Side, new: Side, unjudged: str, metric: Metric, confidence: float
) -> tuple[Interval, str | None]:
    old, now = base.result.row, new.result.row
    obstacles = [
        *changed_settings(base.case, new.case),
        *[f"machine {old.machine} → {now.machine}"] * (old.machine != now.machine),
        *[f"jobs {old.jobs} → {now.jobs}"] * (old.jobs != now.jobs),
    ]
    if metric.unit == "MB" and not obstacles and _companions(new) - _companions(base):
        obstacles.append("further cases now share its process")
    batches = {side.result.timed[0].metrics.get("predict_rows") for side in (base, new)}
    if metric.rate_of == "predict_s" and len(batches) > 1:
        obstacles.append("predictions are now timed on another number of rows")
    busy = metric.unit != "MB" and (_was_busy(base) or _was_busy(new))
    drift = metric.drift + _BUSY_DRIFT * busy
    interval = between_runs([_costs(new, metric)], [_costs(base, metric)], drift, confidence)
    return interval, unjudged or ", ".join(obstacles) or None


def judge_stored(
    base: StoredRun | None, new: StoredRun, limits: Sequence[Limit], unjudged: str = ""
) -> Judgement:
    """`unjudged` is a reason for judging only errors and budgets."""
    old, now = sides_of(base) if base else [], sides_of(new)
    places = match(base.header.cases, new.header.cases, renamed=bool(unjudged)) if base else {}
    pairs = [(old[places[i]] if i in places else None, side) for i, side in enumerate(now)]
    standard = Standard(limits=limits, fine=False, cases=len(places))
    rows: list[MetricVerdict] = []
    for before, side in pairs:
        estimate = partial(_estimate, before, side, unjudged) if before else None
        rows += judge_case(before, side, standard, estimate)
    rows += vanished(base.header.cases, places.values()) if base else ()
    return Judgement(
        base=base.name if base else "",
        new=new.name,
        rows=tuple(rows),
        changed=changes((before, side) for before, side in pairs if before),
        added=tuple(side.label for before, side in pairs if not before and side.result.ok),
        notes=tuple(remarks(pairs, limits)),
    )


def compare_runs(base: StoredRun, new: StoredRun, limits: Sequence[Limit] = ()) -> Judgement:
    if not match(base.header.cases, new.header.cases):
        first = [sides[0].label if (sides := sides_of(run)) else "nothing" for run in (base, new)]
        raise BenchError(
            f"{base.name} and {new.name} have no case in common: one starts with {first[0]}, the "
            f"other with {first[1]}. Compare two runs of one study, or two backends with `ab`."
        )
    return judge_stored(base, new, limits or new.header.limits)
