"""From a run's trials to one row of figures per case and machine."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Literal

from bench.analysis.target import Targets, targets, time_to_target
from bench.core import labels
from bench.core.case import AXES, Case, Coordinates, Value
from bench.core.labels import grouped
from bench.core.metrics import METRICS
from bench.core.records import Checked
from bench.core.trial import Status, Trial
from bench.store.run import StoredRun

MEAN = "mean"  # the model that every other has to beat
ERROR_MARGIN = 0.01  # errors closer than this count as equal


@dataclass(frozen=True, kw_only=True)
class Row(Coordinates):
    """A row of `run --format json`. Errors are means over seeds, and times are medians."""

    version: str | None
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
    validation_error: float | None = None  # RMSE over the target's deviation
    beats_mean: bool | None = None
    train_s: float | None = None
    train_s_q1: float | None = None
    train_s_q3: float | None = None
    train_s_per_epoch: float | None = None
    stock_train_s: float | None = None  # an estimate, from a few epochs of the stock loop
    relative_time: float | None = None  # over the fastest backend's at the same work
    time_to_target_s: float | None = None
    reached_target: int | None = None  # in how many trials
    setup_s: float | None = None
    next_setup_s: float | None = None  # of a second, new model
    total_s: float | None = None  # the whole wait for the trainings that were asked about
    train_rows_per_s: float | None = None
    predict_rows_per_s: float | None = None
    predict_latency_s: float | None = None
    predict_latency_p99_s: float | None = None
    predict_call: str | None = None  # that those three time
    predict_usual_latency_s: float | None = None
    predict_usual_call: str | None = None
    peak_rss_mb: float | None = None
    peak_gpu_mb: float | None = None
    epochs_trained: float | None = None
    best_epoch: float | None = None
    n_train: int | None = None
    n_validation: int | None = None
    n_test: int | None = None
    n_features: int | None = None
    parameters: int | None = None
    tuned_params: tuple[dict[str, Any], ...] | None = None  # each trial's
    tuning_s: float | None = None
    default_rmse: float | None = None  # with the model's own settings, where others were tried
    default_train_s: float | None = None
    caveat: str = ""


@dataclass(frozen=True)
class Result:
    """A row with the trials behind it. Both tuples are empty unless the row is `ok`."""

    index: int  # of the case in the run's header
    case: Case
    row: Row
    timed: tuple[Trial, ...]  # from the row's machine
    scored: tuple[Trial, ...]  # from every machine, since errors do not depend on it
    check: Checked | None = None
    estimated: bool = False  # its times are scaled from a few epochs

    @property
    def ok(self) -> bool:
        return self.row.status == "ok"

    @property
    def is_network(self) -> bool:
        """Whether our loops trained it, so that backends and loops can be compared on it."""
        return self.case.definition.has_loops

    @property
    def is_baseline(self) -> bool:
        """Whether it is an estimator and no network, so that other models have to beat it."""
        return self.case.definition.trained_by == "baselines" and not self.case.definition.neural

    @property
    def stops_early(self) -> bool:
        return bool(self.case.definition.early_stopping and self.row.n_validation)

    @property
    def cut_short(self) -> int:
        """In how many trials a network that stops early ran out of epochs before patience."""
        patience = self.case.definition.early_stopping or 0
        stopping = (t.metrics for t in self.timed if self.is_network and self.stops_early)
        return sum(trial["epochs_trained"] - trial["best_epoch"] < patience for trial in stopping)

    def wait_s(self, trainings: int, train_s: float | None = None) -> float | None:
        """The whole wait for that many new models, each of which trains for `train_s`."""
        row = self.row
        train_s = row.train_s if train_s is None else train_s
        # A model that trains itself is built anew within each training.
        next_s = row.next_setup_s if self.is_network and trainings > 1 else 0.0
        if train_s is None or row.setup_s is None or next_s is None:
            return None
        return row.setup_s + train_s + (trainings - 1) * (next_s + train_s)

    @property
    def overlap(self) -> float:
        """Test rows over the others."""
        return statistics.fmean(t.n_test / (t.n_train + t.n_validation or 1) for t in self.scored)

    @property
    def times(self) -> dict[int, float]:
        return METRICS["train_s"].by_seed(self.timed)

    def errors(self, metric: str) -> dict[int, float]:
        return METRICS[metric].by_seed(self.scored)

    def curve(self, field: Literal["losses", "validation_losses"]) -> list[float]:
        """Each epoch's median over the seeds that trained that long."""
        epochs = zip_longest(*(getattr(trial, field) for trial in self.scored))
        return [statistics.median(v for v in losses if v is not None) for losses in epochs]

    def name(self, settings: Iterable[str]) -> str:
        """Those of the named settings that apply, in words."""
        values = self.settings
        return ", ".join(labels.phrase(name, values[name]) for name in settings if name in values)

    @property
    def settings(self) -> dict[str, Value]:
        return {**labels.settings(self.case), "machine": self.row.machine}

    def setting(self, *ignored: str) -> tuple[object, ...]:
        """Equal for results that differ in nothing but the named settings."""
        return tuple(getattr(self.row, name) for name in (*AXES, "machine") if name not in ignored)


def alike(results: Iterable[Result], *ignored: str) -> list[list[Result]]:
    """The results that ended well, in groups that differ only in the named settings."""
    return list(grouped((r for r in results if r.ok), lambda r: r.setting(*ignored)).values())


def contests_of(results: Iterable[Result]) -> list[list[Result]]:
    """The groups of two or more backends that did the same work."""
    return [rivals for rivals in alike(results, "backend") if len(rivals) > 1]


def varying(results: Sequence[Result]) -> tuple[str, ...]:
    """The settings, backend apart, that it takes to tell the results of one model apart."""
    names = labels.varying(result.case for result in results)
    machines = {result.row.machine for result in results if result.row.status != "pending"}
    return (*names, "machine") if len(machines) > 1 else names


def summarise(run: StoredRun, trainings: int = 1) -> tuple[Row, ...]:
    return tuple(result.row for result in results_of(run, trainings))


def results_of(run: StoredRun, trainings: int = 1) -> tuple[Result, ...]:
    """In the header's order. A case that ran on unlike machines has a result for each."""
    by_case = grouped(run.trials, lambda trial: trial.case)
    results = []
    for index in range(len(run.header.cases)):
        trials = sorted(by_case.get(index, []), key=lambda trial: trial.seed)
        for machine in sorted({trial.machine for trial in trials}) or [run.header.machine.name]:
            results.append(result_of(run, index, machine, trials))
    return _compared(results, targets(run), trainings)


def result_of(run: StoredRun, index: int, machine: str, trials: Sequence[Trial]) -> Result:
    case = run.header.cases[index]
    here = [trial for trial in trials if trial.machine == machine]
    bad = [trial for trial in here if trial.status != "ok"]
    good = tuple(trial for trial in here if trial.status == "ok")
    versions = run.versions_of(here[0]) if here else None
    profile = run.profiles.get(case.checksum)
    row = Row(
        **case.coordinates,
        version=versions.version if versions else None,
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
    row = replace(row, **_figures(good, scored))
    return Result(index, case, row, good, scored, run.checks.get(index))


def _figures(timed: Sequence[Trial], scored: Sequence[Trial]) -> dict[str, Any]:
    figures: dict[str, Any] = {
        name: metric.average(timed if metric.depends_on_machine else scored)
        for name, metric in METRICS.items()
    }
    for name in ("rmse", "mae", "r2"):
        if len(values := METRICS[name].by_seed(scored).values()) > 1:
            figures[f"{name}_sd"] = statistics.stdev(values)
    if len(times := METRICS["train_s"].by_seed(timed).values()) > 1:
        quartiles = statistics.quantiles(times, method="inclusive")
        figures |= {"train_s_q1": quartiles[0], "train_s_q3": quartiles[2]}
    first, sizes = scored[0], ("n_train", "n_validation", "n_test", "n_features")
    figures["parameters"] = int(first.metrics.get("parameters", 0)) or None
    if any(trial.tuned_params is not None for trial in scored):
        figures["tuned_params"] = tuple(trial.tuned_params or {} for trial in scored)
    if first.calls:
        figures["predict_usual_call"], figures["predict_call"] = first.calls
    return figures | {name: getattr(first, name) for name in sizes}


def _compared(results: Sequence[Result], wanted: Targets, trainings: int) -> tuple[Result, ...]:
    """Fill in the fields that depend on other rows."""
    fastest = {
        group[0].setting("backend"): min(r.row.train_s or 0 for r in group)
        for group in contests_of(results)
    }
    means = {(r.row.dataset, r.row.rows): r for r in results if r.ok and r.row.model == MEAN}

    def compared(result: Result) -> Row:
        row, best = result.row, fastest.get(result.setting("backend"))
        time_to_target_s, reached = time_to_target(result.timed, wanted)
        return replace(
            row,
            relative_time=row.train_s / best if row.train_s and best else None,
            total_s=result.wait_s(trainings),
            time_to_target_s=time_to_target_s,
            reached_target=reached,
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
