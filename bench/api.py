"""The Python API, for scripts and notebooks."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from bench.analysis.summary import Row, summarise
from bench.gate.compare import compare_runs
from bench.gate.judgement import Judgement
from bench.output.comparison import comparison
from bench.output.formats import render
from bench.output.verdicts import verdicts
from bench.store import run as stored
from bench.store.folder import find_run

if TYPE_CHECKING:
    from pandas import DataFrame

_FRAME = "data"  # the name of a dataset that is given as a DataFrame


def _frame(records: Sequence[Any]) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(list(records))


@dataclass(frozen=True, repr=False)
class Run:
    """A stored run. Printing it gives the comparison table."""

    _run: stored.Run

    @property
    def id(self) -> str:
        return self._run.header.id

    @property
    def path(self) -> Path:
        return self._run.path

    @property
    def ok(self) -> bool:
        """Whether `python -m bench run` would exit with 0."""
        return self._run.ok

    @property
    def rows(self) -> tuple[Row, ...]:
        return summarise(self._run)

    def summary(self) -> "DataFrame":
        """A row per case, with the fields of `--format json`."""
        return _frame(self.rows)

    def trials(self) -> "DataFrame":
        """A row per trial, with its raw timings and its losses by epoch."""
        records = []
        for trial in self._run.trials:
            case = self._run.header.cases[trial.case]
            names = ("dataset", "model", "backend", "loop", "device", "threads", "width", "rows")
            known = {name: getattr(case, name) for name in names}
            known["batch_size"] = case.network and case.network.batch_size
            records.append(known | msgspec.structs.asdict(trial))
        return _frame(records)

    def table(self, format: str = "table", extra: Sequence[str] = ()) -> str:
        """`extra` may hold "inference" and "memory"."""
        return render(comparison(self._run, extra=extra), format)

    def __repr__(self) -> str:
        return self.table()


@dataclass(frozen=True, repr=False)
class Comparison:
    """One run judged against another. Printing it gives the verdicts."""

    _judgement: Judgement

    @property
    def ok(self) -> bool:
        """Whether `python -m bench compare` would exit with 0."""
        return not self._judgement.finding

    def summary(self) -> "DataFrame":
        """A row per case and metric, with its ratio, interval and verdict."""
        return _frame(self._judgement.rows)

    def table(self, format: str = "table") -> str:
        return render(verdicts(self._judgement), format)

    def __repr__(self) -> str:
        return self.table()


def run(
    study: str | Path | Mapping[str, Any] | None = None,
    *,
    data: "DataFrame | str | Path | None" = None,
    results: str | Path = "results",
    name: str | None = None,
    machine: str | None = None,
    resume: str | Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
    **options: Any,
) -> Run:
    """Train every case and store the run.

    `study` is a study file, or a dict in its shape. `options` are the flags of the `run` command,
    such as `target="price"`, `backend=["torch", "jax"]` or `batch_size=64`.
    """
    import pandas as pd

    from bench.cli.progress import display
    from bench.running.progress import SILENT
    from bench.running.runner import run_study
    from bench.study.load import load_study, parse_study, with_flags

    frames = {}
    if isinstance(data, pd.DataFrame):
        frames[_FRAME], options["frame"] = data, _FRAME
    elif data is not None:
        options["data"] = data
    if isinstance(study, Mapping):
        loaded = with_flags(parse_study(dict(study), "The study", Path.cwd()), **options)
    else:
        loaded = load_study(Path(study) if study else None, **options)
    with display() if progress else nullcontext(SILENT) as shown:
        finished = run_study(
            loaded,
            results=Path(results),
            name=name,
            machine=machine,
            frames=frames,
            resume=find_run(resume, Path(results)) if resume else None,
            jobs=jobs,
            scheduler=scheduler,
            progress=shown,
        )
    return Run(finished)


def load(run: str | Path = "latest", *, results: str | Path = "results") -> Run:
    """A stored run, by id, name or path."""
    return Run(stored.read_run(find_run(run, Path(results))))


def compare(
    base: Run | str | Path,
    new: Run | str | Path,
    *,
    results: str | Path = "results",
    strict: bool = False,
) -> Comparison:
    """Judge `new` against `base`. With `strict`, an inconclusive verdict is not ok."""
    old, now = (r if isinstance(r, Run) else load(r, results=results) for r in (base, new))
    return Comparison(compare_runs(old._run, now._run, strict=strict))
