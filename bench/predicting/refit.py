"""Training a stored case again, on all rows, to predict new ones."""

import statistics
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace as with_fields

from backends.models import Model
from bench.analysis.accuracy import contenders
from bench.analysis.summary import Result, results_of
from bench.core.errors import BenchError, suggest
from bench.core.labels import listing
from bench.preparing.table import load_with_new_rows
from bench.reading.column import Floats
from bench.reading.files import read_file
from bench.reading.sheet import Sheet
from bench.reading.sources import from_frame
from bench.running.executor import measure
from bench.running.local import require_hardware
from bench.running.machine import this_machine
from bench.running.plan import Plan, make_plan
from bench.running.pool import WorkerPool
from bench.running.progress import Progress
from bench.running.resume import stored_study
from bench.store.encoding import as_stored
from bench.store.run import StoredRun
from bench.study.search import with_setting


@dataclass(frozen=True)
class Predicted:
    sheet: Sheet  # the new rows, as they were read
    values: Floats
    inputs: tuple[str, ...]  # the files that were read


def _chosen(run: StoredRun, named: Mapping[str, str | None]) -> Result:
    """Among several backends, loops or swept values: the row that stands for the model."""
    results = [result for result in results_of(run) if result.ok]
    if not results:
        raise BenchError(f"No case of run {run.header.id} ended well.")
    for axis, wanted in named.items():
        known = dict.fromkeys(getattr(result.row, axis) for result in results)
        if wanted is None and axis == "dataset" and len(known) > 1:
            raise BenchError(
                f"The run has several datasets. Pass --dataset {listing(known, 'or')}."
            )
        if wanted is not None and wanted not in known:
            raise BenchError(
                f'The run has no result for {axis} "{wanted}". {suggest(wanted, known)}'
            )
        results = [r for r in results if wanted in (None, getattr(r.row, axis))]
    most_rows = max(result.row.rows or 0 for result in results)
    (best,) = contenders([r for r in results if (r.row.rows or 0) == most_rows]).values()
    return best


def _plan(run: StoredRun, result: Result, training_data: Any) -> Plan:
    """With that one case, if its table is as it was."""
    stored, is_file = result.case, isinstance(training_data, str | Path)
    file = str(training_data) if is_file else None
    study = stored_study(run.header, only=stored, file=file)
    if training_data is not None and not is_file:
        study = replace(study, frames={stored.dataset: training_data})
    elif (own := study.datasets.get(stored.dataset)) and not (own.file or own.generator):
        raise BenchError("The run was given a DataFrame. Pass it again, as the training data.")
    plan = make_plan(study)
    case = next((c for c in plan.cases if c.coordinates == stored.coordinates), None)
    if not case or as_stored(case.definition) != stored.definition:
        raise BenchError(
            f"The settings of {stored.model} have changed since the run. Run it again."
        )
    if case.checksum != stored.checksum:
        raise BenchError(
            f"The data of {stored.dataset} have changed since run {run.header.id}, so its errors "
            "would say nothing of this model. Restore them, or run again."
        )
    return replace(plan, cases=(case,))


def _final(model: Model, result: Result) -> tuple[Model, int | None, bool]:
    """The model, a booster's rounds, and whether it still needs validation rows.

    It has the settings that gained most on their validation rows. If it stopped early, it now
    trains for as long as was best.
    """
    trials = result.scored
    if result.case.tune:
        trials = (max(trials, key=lambda trial: trial.metrics.get("tuning_gain", 1)),)
        model = with_setting(model, trials[0].tuned_params or {})
    validates = bool(trials[0].n_validation)
    if validates and model.early_stopping and all(trial.validation_errors for trial in trials):
        best = round(statistics.fmean(1 + int(np.argmin(t.validation_errors)) for t in trials))
        if not model.has_loops:
            return model, best, False
        model = replace(model, epochs=best, early_stopping=0)  # type: ignore[type-var]
    watches = not model.has_loops or bool(model.codes.keys() & {"callbacks", "optimizer"})
    return model, None, validates and watches


def predict(
    run: StoredRun,
    named: Mapping[str, str | None],
    data: Any,
    training_data: Any,
    progress: Progress,
) -> Predicted:
    """`named` picks a case by its axes. The data are files or DataFrames."""
    result = _chosen(run, named)
    plan = _plan(run, result, training_data)
    (case,), study = plan.cases, plan.study
    require_hardware(study.run)
    known = plan.tables[case.checksum]
    is_file = isinstance(data, str | Path)
    new = read_file(Path(data), known.dataset) if is_file else from_frame("the new data", data)
    if not new.n_rows:
        raise BenchError(f"{new.label} is empty: it has no rows of data.")
    model, rounds, validating = _final(case.definition, result)
    frames = study.frames.get(case.dataset), None
    table = load_with_new_rows(known, frames, new, validating=validating)
    for warning in set(table.warnings) - set(known.warnings):
        progress.warn(warning)
    case = with_fields(case, definition=model)
    job = replace(plan, cases=(case,), tables={case.checksum: table}).job(0, study.run.seeds[0])
    job = replace(job, split=replace(job.split, y_test=np.zeros(new.n_rows)))
    progress.update(task := f"Training {case.model} on all rows", 0)
    with closing(WorkerPool(plan.deployment(this_machine()), progress)) as pool:
        found = measure(pool, job, rounds=rounds)
    if found.trial.status != "ok":
        raise BenchError(f"{case.model} did not train ({found.trial.status}): {found.trial.reason}")
    progress.update(task, 1)
    files = data if is_file else None, known.dataset.file, known.dataset.test_file
    return Predicted(new, found.predicted, tuple(map(str, filter(None, files))))
