"""The Python API, for scripts and notebooks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from bench.analysis.summary import Row, summarise
from bench.core.metrics import METRICS
from bench.findings.run import checked_trainings
from bench.gate.compare import compare_runs
from bench.gate.judgement import Judgement
from bench.output.comparison import comparison
from bench.output.document import Document
from bench.output.formats import html, render
from bench.output.verdicts import verdicts
from bench.store.folder import find_run, read_folder
from bench.store.run import StoredRun, read_run
from bench.study.load import StudySource, load_study

if TYPE_CHECKING:
    from pandas import DataFrame

    from bench.gate.request import Request
    from bench.running.runner import Context


def _frame(records: Sequence[Any]) -> DataFrame:
    import pandas as pd

    return pd.DataFrame(list(records))


@dataclass(frozen=True, repr=False)
class Run:
    """A stored run. Printing it gives the comparison table."""

    _run: StoredRun
    trainings: int = 1  # how many new models the whole wait is for
    details: bool = False

    def _document(self, extra: Sequence[str] = ()) -> Document:
        return comparison(self._run, extra=extra, trainings=self.trainings, details=self.details)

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
        return summarise(self._run, self.trainings)

    def summary(self) -> DataFrame:
        """A row per case, with the fields of `--format json`."""
        return _frame(self.rows)

    def trials(self) -> DataFrame:
        """A row per trial, with its raw measurements, and its times and losses by epoch."""
        records = []
        for trial in self._run.trials:
            fields = msgspec.structs.asdict(trial)
            measured = {name: metric.read(trial) for name, metric in METRICS.items()}
            measured |= fields.pop("metrics")
            records.append(self._run.header.cases[trial.case].coordinates | fields | measured)
        return _frame(records)

    def predictions(self) -> DataFrame:
        """A row for each test row of each trial, with its true and predicted value."""
        from bench.output.predictions import of_tests

        return of_tests(self._run)

    def predict(
        self,
        data: str | Path | DataFrame,
        *,
        model: str,
        dataset: str | None = None,
        backend: str | None = None,
        loop: str | None = None,
        training_data: str | Path | DataFrame | None = None,
    ) -> DataFrame:
        """Train that case on all rows. Returns the rows of `data` with a column `predicted`."""
        from bench.output.predictions import of_new_rows
        from bench.predicting.refit import predict
        from bench.running.progress import SILENT

        named = {"model": model, "dataset": dataset, "backend": backend, "loop": loop}
        found = predict(self._run, named, data, training_data, SILENT)
        if isinstance(data, str | Path):
            return of_new_rows(found)
        return data.assign(predicted=found.values)

    def table(self, format: str = "table", extra: Sequence[str] = ()) -> str:
        """`extra` may hold "inference" and "memory"."""
        return render(self._document(extra), format)

    def report(self, path: str | Path = "report.html") -> Path:
        """Write the run as one HTML page."""
        from bench.output.html import write_page
        from bench.output.report import report

        others, _ = read_folder(self.path.parent)
        write_page(report(self._run, others, self.trainings), Path(path))
        return Path(path)

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        return html.render(self._document())


@dataclass(frozen=True, repr=False)
class Comparison:
    """One side judged against another. Printing it gives the verdicts."""

    _judgement: Judgement

    @property
    def ok(self) -> bool:
        """Whether the command would exit with 0."""
        return not self._judgement.finding

    def summary(self) -> DataFrame:
        """A row per case and metric, with its ratio, interval and verdict."""
        return _frame(self._judgement.rows)

    def table(self, format: str = "table") -> str:
        return render(verdicts(self._judgement), format)

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        return html.render(verdicts(self._judgement))


@contextmanager
def _context(options: dict[str, Any]) -> Iterator[Context]:
    """Takes its own keywords out of `options`."""
    from bench.output.progress import display
    from bench.running.progress import SILENT
    from bench.running.runner import Context

    results = Path(options.pop("results", None) or "results")
    name, machine = options.pop("name", None), options.pop("machine", None)
    with display() if options.pop("progress", True) else nullcontext(SILENT) as shown:
        yield Context(results=results, name=name, machine=machine, progress=shown)


@contextmanager
def _request(study: StudySource, options: dict[str, Any]) -> Iterator[Request]:
    from bench.gate.request import Request
    from bench.gate.work.kinds import take_work

    own = {name: options.pop(name) for name in ("threshold", "strict") if name in options}
    max_s = options.pop("max_seconds", Request.max_s)
    with _context(options) as context:
        work = take_work(options)
        yield Request(study=study, flags=options, work=work, context=context, max_s=max_s, **own)


def run(
    study: StudySource = None,
    *,
    resume: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    trainings: int = 1,
    details: bool = False,
    **options: Any,
) -> Run:
    """Train every case and store the run.

    `study` is a study file, or a dict in its shape. `options` are the flags of the `run` command,
    such as `target="price"`, `backend=["torch", "jax"]` or `batch_size=64`. `data` and `test_data`
    may be DataFrames, and `model` functions or estimators. `progress=False` silences it.
    """
    from bench.running.runner import run_study
    from bench.verification.advisable import check_loops

    checked_trainings(trainings)
    with _context(options) as context:
        path = find_run(resume, context.results) if resume else None
        loaded = load_study(study, **options)
        stored = run_study(
            loaded, context, resume=path, jobs=jobs, scheduler=scheduler, check=check_loops
        )
        return Run(stored, trainings, details)


def load(
    run: str | Path = "latest",
    *,
    results: str | Path = "results",
    trainings: int = 1,
    details: bool = False,
) -> Run:
    """A stored run, by id, name or path."""
    return Run(read_run(find_run(run, Path(results))), checked_trainings(trainings), details)


def compare(
    base: Run | str | Path,
    new: Run | str | Path,
    *,
    results: str | Path = "results",
    threshold: float | None = None,
    strict: bool = False,
) -> Comparison:
    """Judge `new` against `base`. With `strict`, an inconclusive verdict is not ok."""
    old, now = (
        r._run if isinstance(r, Run) else load(r, results=results)._run for r in (base, new)
    )
    judgement = compare_runs(old, now, threshold=threshold)
    return Comparison(replace(judgement, strict=strict))


def ab(
    a: str | None = None,
    b: str | None = None,
    *,
    base: str | None = None,
    study: StudySource = None,
    **options: Any,
) -> Comparison:
    """Measure two backends live, or the working tree and the git revision `base`."""
    from bench.gate import commands

    keep_trials = bool(options.get("results"))
    with _request(study, options) as request:
        return Comparison(commands.ab(replace(request, keep_trials=keep_trials), a, b, base))


def check(
    study: StudySource = None, *, base: str | None = None, accept: bool = False, **options: Any
) -> Comparison:
    """Judge the working tree against the git revision `base`, or else against the kept baseline."""
    from bench.gate import commands

    with _request(study, options) as request:
        return Comparison(commands.check(request, base, accept=accept)[1])
