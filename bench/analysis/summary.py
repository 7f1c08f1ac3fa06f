"""From a run's trials to one row of figures per case and machine."""

import statistics
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from bench.analysis import labels
from bench.store.records import Case, Status, Trial
from bench.store.run import Run

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

MEAN = "mean"  # the model that every other has to beat
ERROR_MARGIN = 0.01  # errors closer than this count as equal


@dataclass(frozen=True, kw_only=True)
class Row:
    """A row of `run --format json`. Errors are means over seeds, and times are medians."""

    dataset: str
    model: str
    backend: str
    version: str | None
    loop: str
    device: str
    threads: int
    batch_size: int | None
    epochs: int | None
    width: int | None
    rows: int | None
    machine: str
    jobs: int
    status: Status | Literal["pending"]  # pending: the run has not reached this case
    reason: str | None
    trials: int  # that ended well on this machine
    missing_trials: int  # of the case, on any machine
    rmse: float | None = None
    rmse_sd: float | None = None
    mae: float | None = None
    mae_sd: float | None = None
    mse: float | None = None
    r2: float | None = None
    r2_sd: float | None = None
    adjusted_r2: float | None = None
    beats_mean: bool | None = None
    train_s: float | None = None
    train_s_q1: float | None = None
    train_s_q3: float | None = None
    relative_time: float | None = None  # over the fastest backend's at the same work
    setup_s: float | None = None
    train_rows_per_s: float | None = None
    predict_rows_per_s: float | None = None
    predict_latency_s: float | None = None
    peak_rss_mb: float | None = None
    peak_gpu_mb: float | None = None
    n_train: int | None = None
    n_validation: int | None = None
    n_test: int | None = None
    n_features: int | None = None
    parameters: int | None = None
    caveat: str = ""


@dataclass(frozen=True)
class Result:
    """A row with the trials behind it. Both tuples are empty unless the row is `ok`."""

    index: int  # of the case in the run's header
    case: Case
    row: Row
    timed: tuple[Trial, ...]  # from the row's machine
    scored: tuple[Trial, ...]  # from every machine, since errors do not depend on it

    @property
    def ok(self) -> bool:
        return self.row.status == "ok"

    @property
    def times(self) -> dict[int, float]:
        return _by_seed(self.timed, "train_s")

    def errors(self, metric: str) -> dict[int, float]:
        return _by_seed(self.scored, metric)

    def curve(self, field: Literal["losses", "validation_losses"]) -> list[float]:
        """Each epoch's median over the seeds."""
        epochs = zip(*(getattr(trial, field) for trial in self.scored), strict=False)
        return [statistics.median(losses) for losses in epochs]

    def name(self, settings: Iterable[str]) -> str:
        """Those of the named settings that apply, in words."""
        values = self.settings
        return ", ".join(labels.phrase(name, values[name]) for name in settings if name in values)

    @property
    def settings(self) -> dict[str, labels.Value]:
        return {**labels.settings(self.case), "machine": self.row.machine}

    def setting(self, *ignored: str) -> tuple[object, ...]:
        """Equal for results that differ in nothing but the named settings."""
        return tuple(getattr(self.row, name) for name in _SETTINGS if name not in ignored)


_SETTINGS = (
    *("dataset", "model", "backend", "loop", "device", "threads"),
    *("batch_size", "epochs", "width", "rows", "machine"),
)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def alike(results: Iterable[Result], *ignored: str) -> list[list[Result]]:
    """The results that ended well, in groups that differ only in the named settings."""
    return list(grouped((r for r in results if r.ok), lambda r: r.setting(*ignored)).values())


def varying(results: Sequence[Result]) -> tuple[str, ...]:
    """The settings, backend apart, that it takes to tell the results of one model apart."""
    names = labels.varying(result.case for result in results)
    machines = {result.row.machine for result in results if result.row.status != "pending"}
    return (*names, "machine") if len(machines) > 1 else names


def summarise(run: Run) -> tuple[Row, ...]:
    return tuple(result.row for result in results_of(run))


def results_of(run: Run) -> tuple[Result, ...]:
    """In the header's order. A case that ran on unlike machines has a result for each."""
    by_case = grouped(run.trials, lambda trial: trial.case)
    results = []
    for index in range(len(run.header.cases)):
        trials = sorted(by_case.get(index, []), key=lambda trial: trial.seed)
        for machine in sorted({trial.machine for trial in trials}) or [run.header.machine.name]:
            results.append(_result(run, index, machine, trials))
    return _compared(results)


def _result(run: Run, index: int, machine: str, trials: Sequence[Trial]) -> Result:
    case = run.header.cases[index]
    here = [trial for trial in trials if trial.machine == machine]
    bad = [trial for trial in here if trial.status != "ok"]
    good = tuple(trial for trial in here if trial.status == "ok")
    versions = run.versions_of(here[0]) if here else None
    profile = run.profiles.get(case.checksum)
    row = Row(
        dataset=case.dataset,
        model=case.model,
        backend=case.backend,
        version=versions.version if versions else None,
        loop=case.loop,
        device=case.device,
        threads=case.threads,
        batch_size=case.network.batch_size if case.network else None,
        epochs=case.network.epochs if case.network else None,
        width=case.width,
        rows=case.rows,
        machine=machine,
        jobs=run.header.jobs,
        status=bad[0].status if bad else "ok" if here else "pending",
        reason=bad[0].reason if bad else None if here else "the run has not reached this case",
        trials=len(good),
        missing_trials=len(set(run.header.seeds) - {trial.seed for trial in trials}),
        caveat=profile.caveat if profile else "",
    )
    # Figures from only the seeds that survived would flatter the case.
    if row.status != "ok":
        return Result(index, case, row, (), ())
    scored = tuple(trial for trial in trials if trial.status == "ok")
    return Result(index, case, _with_times(_with_errors(row, case, scored), good), good, scored)


def _by_seed(trials: Iterable[Trial], field: str) -> dict[int, float]:
    return {t.seed: value for t in trials if (value := getattr(t, field)) is not None}


def _statistic(
    function: Callable[[list[float]], float], trials: Iterable[Trial], field: str, least: int = 1
) -> float | None:
    values = list(_by_seed(trials, field).values())
    return function(values) if len(values) >= least else None


def _with_errors(row: Row, case: Case, trials: Sequence[Trial]) -> Row:
    first = trials[0]
    r2 = _statistic(statistics.fmean, trials, "r2")
    freedom = first.n_test - first.n_features - 1
    adjusted = None if r2 is None or freedom < 1 else 1 - (1 - r2) * (first.n_test - 1) / freedom
    return replace(
        row,
        rmse=_statistic(statistics.fmean, trials, "rmse"),
        rmse_sd=_statistic(statistics.stdev, trials, "rmse", least=2),
        mae=_statistic(statistics.fmean, trials, "mae"),
        mae_sd=_statistic(statistics.stdev, trials, "mae", least=2),
        mse=_statistic(lambda errors: statistics.fmean(e * e for e in errors), trials, "rmse"),
        r2=r2,
        r2_sd=_statistic(statistics.stdev, trials, "r2", least=2),
        adjusted_r2=adjusted,
        n_train=first.n_train,
        n_validation=first.n_validation,
        n_test=first.n_test,
        n_features=first.n_features,
        parameters=case.network.parameters(first.n_features) if case.network else None,
    )


def _with_times(row: Row, trials: Sequence[Trial]) -> Row:
    def median(field: str) -> float | None:
        return _statistic(statistics.median, trials, field)

    def quartile(k: int) -> float | None:
        return _statistic(
            lambda times: statistics.quantiles(times, method="inclusive")[k], trials, "train_s", 2
        )

    train_s, predict_s = median("train_s"), median("predict_s")
    return replace(
        row,
        train_s=train_s,
        train_s_q1=quartile(0),
        train_s_q3=quartile(2),
        # A regressor that is built again in the same worker finds its caches warm.
        setup_s=_statistic(max, trials, "setup_s"),
        train_rows_per_s=trials[0].n_train * (row.epochs or 1) / train_s if train_s else None,
        predict_rows_per_s=trials[0].n_test / predict_s if predict_s else None,
        predict_latency_s=median("predict_latency_s"),
        peak_rss_mb=median("peak_rss_mb"),
        peak_gpu_mb=median("peak_gpu_mb"),
    )


def _compared(results: Sequence[Result]) -> tuple[Result, ...]:
    """Fill in the fields that depend on other rows."""
    fastest = {
        group[0].setting("backend"): min(r.row.train_s or 0 for r in group)
        for group in alike(results, "backend")
        if len(group) > 1
    }
    means = {(r.row.dataset, r.row.rows): r for r in results if r.ok and r.row.model == MEAN}

    def compared(result: Result) -> Row:
        row, best = result.row, fastest.get(result.setting("backend"))
        return replace(
            row,
            relative_time=row.train_s / best if row.train_s and best else None,
            beats_mean=_beats(result, means.get((row.dataset, row.rows))),
        )

    return tuple(replace(result, row=compared(result)) for result in results)


def _beats(result: Result, mean: Result | None) -> bool | None:
    if not result.ok or result.row.model == MEAN:
        return None
    ours, theirs = result.errors("rmse"), mean.errors("rmse") if mean else {}
    if seeds := ours.keys() & theirs.keys():
        return sum(ours[s] for s in seeds) * (1 + ERROR_MARGIN) < sum(theirs[s] for s in seeds)
    # R² is the same comparison, against the mean of the test rows.
    return None if result.row.r2 is None else result.row.r2 > 0
