"""Every test prediction of a run, in a folder beside its file.

They can be far larger than the run, and hold the table's own values, so git is told to ignore them.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.trial import Trial
from bench.store.run import StoredRun
from bench.store.writer import explained

_RECORD = np.dtype([("row", "<i8"), ("true", "<f8"), ("predicted", "<f8")])


def _file(run: Path, trial: Trial) -> Path:
    return run.with_suffix(".predictions") / f"{trial.case}-{trial.seed}.npy"


def save_predictions(run: Path, trial: Trial, *columns: Any) -> None:
    """The rows, true values and predictions. They are saved before their trial is."""
    file, records = _file(run, trial), np.rec.fromarrays(columns, _RECORD)
    with explained(run):
        if not file.parent.exists():
            file.parent.mkdir()
            file.with_name(".gitignore").write_text("*\n")
        np.save(file, records[np.argsort(records["row"])])


def read_predictions(run: StoredRun) -> Iterator[tuple[Trial, NDArray[Any]]]:
    for trial in sorted(run.trials, key=lambda trial: (trial.case, trial.seed)):
        if trial.status == "ok":
            try:
                yield trial, np.load(file := _file(run.path, trial))
            except (OSError, ValueError, EOFError) as error:
                raise BenchError(
                    f"The predictions of run {run.header.id} are not whole in {file.parent}. Only "
                    "`run` keeps them, since release 0.3.0, and git ignores them. Run it again."
                ) from error
