"""The tables of a run's results."""

import math
from collections.abc import Iterator, Sequence

from bench.analysis.speed import ranked, times_as_long
from bench.analysis.summary import MEAN, Result, varying
from bench.analysis.sweeps import Sweep
from bench.core.case import AXES, SWEPT
from bench.core.labels import counted, grouped, listing, phrase
from bench.findings.run import Findings, OnDataset
from bench.output import columns, numbers
from bench.output.columns import TableColumn
from bench.output.document import Section
from bench.store.run import StoredRun


def _shows_wait(results: Sequence[Result]) -> bool:
    """Where there are ways to train one network to choose from."""
    return "loop" in varying(results) or any(result.case.is_own_network for result in results)


def _model_rows(same: Sequence[Result]) -> list[Result]:
    if _shows_wait(same):
        ways = grouped(same, lambda result: result.setting("backend", "loop")).values()
        return [r for each in ways for r in sorted(each, key=lambda r: r.row.total_s or math.inf)]
    rivals = grouped(same, lambda result: result.setting("backend")).values()
    return [result for each in rivals for result in ranked(each)]


def ordered(results: Sequence[Result]) -> list[Result]:
    """Dataset by dataset and model by model, with the quickest way to do the same work first."""
    rows = []
    for ours in grouped(results, lambda result: result.row.dataset).values():
        models = grouped(ours, lambda result: result.row.model).values()
        for same in sorted(models, key=lambda same: not same[0].is_network):
            rows += _model_rows(same)
    return rows


def naming(results: Sequence[Result]) -> list[TableColumn]:
    """The columns that tell rows apart."""
    several = len({result.row.dataset for result in results}) > 1
    first = [columns.setting("dataset")] if several else []
    return [*first, columns.MODEL, columns.BACKEND, *map(columns.setting, varying(results))]


def conditions(run: StoredRun, results: Sequence[Result]) -> str:
    """What all rows share: "cnt from 35 features; tuned loop, cpu, 1 thread, 5 seeds"."""
    differing, asked = varying(results), run.header.study.get("run", {})
    # A model's own batch size and epochs go without saying; a flag's do not.
    own = {name for name in ("batch_size", "epochs") if not asked.get(name)}
    if any(
        result.ok and result.row.epochs_trained != result.row.epochs
        for result in results
        if result.is_network
    ):
        own.add("epochs")  # the remarks say what was counted
    names = [name for name in AXES if name not in {"dataset", "model", "backend", *own}]
    networks = [result for result in results if result.is_network] or results
    held = [
        listing(values)
        for name in names
        if name not in differing and networks[0].settings.get(name, "") != AXES[name].usual
        if (values := {phrase(name, r.settings[name]): 0 for r in networks if name in r.settings})
    ]
    trials = counted(len(run.header.seeds), "seed")
    if folds := asked.get("folds"):
        repeats = len(run.header.seeds) // folds
        trials = f"{folds} folds" + (f", {repeats} times" if repeats > 1 else "")
    searches = [f"the best of {counted(asked['tune'], 'setting')}"] if asked.get("tune") else []
    shared = ", ".join([*held, trials, *searches])
    profile = run.profiles.get(results[0].case.checksum)
    if profile and all(result.row.dataset == profile.dataset for result in results):
        return f"{profile.target.name} from {counted(profile.n_features, 'feature')}; {shared}"
    return shared


def main_table(found: Findings) -> Section:
    """Every row, with the figure that ranks them first."""
    results, title = found.results, conditions(found.run, found.results)
    if len(found.datasets) == 1:
        title = f"{results[0].row.dataset}: {title}"
    times = [columns.TRAINING, columns.STOCK]
    if _shows_wait(results):
        later = [columns.NEXT_SETUP] if found.trainings > 1 else []
        times = [columns.WAIT, columns.SETUP, *later, *times]
    shown = [*naming(results), *times, columns.SEARCH, columns.RMSE, columns.DEFAULT_RMSE]
    shown += [columns.MEAN_MAE, columns.THROUGHPUT]
    return columns.table(title, shown, ordered(results))


def detail_tables(results: Sequence[Result]) -> Iterator[Section]:
    """For one dataset."""
    done = [result for result in ordered(results) if result.ok]
    times = columns.SPREAD_TRAINING, columns.SETUP, columns.NEXT_SETUP
    yield columns.table("", [*naming(results), *times, *columns.ERRORS], done)
    if any(result.stops_early for result in results):
        learning = [result for result in done if result.row.model != MEAN]
        yield columns.table("", [*naming(results), *columns.CONVERGENCE], learning)


def extra_table(results: Sequence[Result], extra: Sequence[str]) -> Iterator[Section]:
    shown = [column for name in dict.fromkeys(extra) for column in columns.EXTRA[name]]
    if shown and (done := [result for result in ordered(results) if result.ok]):
        yield columns.table("", [*naming(results), *shown], done)


def gpu_table(found: OnDataset) -> Iterator[Section]:
    gains = {id(gain.one): gain for gain in found.gpus}
    if not gains:
        return

    def on_cpu(result: Result) -> float | None:
        return gains[id(result)].usual.row.train_s

    def ratio(result: Result) -> float:
        return times_as_long(on_cpu(result), result.row.train_s)

    def verdict(result: Result) -> str:
        winners = {"better": result.row.device, "worse": "cpu", "same": "neither"}
        return winners.get(gains[id(result)].time, "cannot tell")

    results = [gain.one for gain in found.gpus]
    shown = [
        *naming(results),
        TableColumn("CPU", lambda result: numbers.duration(on_cpu(result)), on_cpu),
        columns.measure("GPU", "train_s", numbers.duration),
        TableColumn("speed-up", lambda result: numbers.times(ratio(result)), ratio),
        TableColumn("faster", verdict),
    ]
    yield columns.table(
        f"{results[0].row.dataset}: training on the GPU and the CPU", shown, results
    )


def sweep_table(sweep: Sweep) -> Section:
    axis, names = SWEPT[sweep.axis], [curve.name for curve in sweep.curves]
    rates = [
        [c.points[value].row.train_rows_per_s if value in c.points else None for c in sweep.curves]
        for value in sweep.values
    ]
    steps = list(zip(sweep.values, rates, strict=True))
    return Section(
        title=f"{sweep.dataset}, {sweep.subject}: training rows/s by {axis}",
        headers=(axis, *names),
        rows=tuple((f"{value:,}", *map(numbers.rate, step)) for value, step in steps),
        numeric=frozenset(names),
        values=tuple((value, *step) for value, step in steps),
    )
