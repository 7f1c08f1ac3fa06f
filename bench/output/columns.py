"""The columns of the tables of results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bench.analysis.summary import Result, Row
from bench.output import numbers
from bench.output.document import Section

MARK = "†"
_HEADERS = {"batch_size": "batch"}


@dataclass(frozen=True)
class TableColumn:
    header: str
    text: Callable[[Result], str]
    value: Callable[[Result], float | None] | None = None  # what a column of numbers sorts by


def measure(header: str, field: str, show: Callable[[float | None], str]) -> TableColumn:
    return TableColumn(
        header, lambda r: show(getattr(r.row, field)), lambda r: getattr(r.row, field)
    )


def setting(name: str) -> TableColumn:
    def text(result: Result) -> str:
        value = result.settings.get(name, numbers.ABSENT)
        return f"{value:,}" if isinstance(value, int) else value

    return TableColumn(_HEADERS.get(name, name), text)


def _rmse(result: Result) -> str:
    row = result.row
    return numbers.with_spread(row.rmse, row.rmse_sd) if result.ok else row.status


def _training(row: Row) -> str:
    if not row.train_s or row.train_s_q1 is None or row.train_s_q3 is None:
        return numbers.duration(row.train_s)
    spread = (row.train_s_q3 - row.train_s_q1) / 2 / row.train_s
    return f"{numbers.duration(row.train_s)} ± {spread:.0%}"


def _throughput(result: Result) -> float | None:
    """An estimator's passes over the rows are not a network's, so the rates would mislead."""
    return None if result.case.definition.one_pass else result.row.train_rows_per_s


def _to_target(result: Result) -> str:
    row = result.row
    if row.reached_target is None:
        return numbers.ABSENT
    seeds = f"{row.reached_target}/{row.trials}"
    if row.time_to_target_s is None:
        return f"only {seeds}" if row.reached_target else "never"
    return f"{numbers.duration(row.time_to_target_s)} ({seeds})"


def _call(header: str, field: str) -> TableColumn:
    return TableColumn(header, lambda r: getattr(r.row, field) or numbers.ABSENT)


def _count(value: float | None) -> str:
    return numbers.ABSENT if value is None else f"{value:,.0f}"


MODEL = TableColumn(
    "model", lambda r: r.row.model + (f" {MARK}" if r.row.beats_mean is False else "")
)
BACKEND = setting("backend")
RMSE = TableColumn("RMSE", _rmse, lambda r: r.row.rmse)
MAE = TableColumn(
    "MAE", lambda r: numbers.with_spread(r.row.mae, r.row.mae_sd), lambda r: r.row.mae
)
R2 = measure("R²", "r2", numbers.score)
ERRORS = (RMSE, MAE, R2)
MEAN_MAE = measure("MAE", "mae", numbers.figure)
STOCK = measure("stock loop", "stock_train_s", numbers.estimate)
TRAINING = measure("training", "train_s", numbers.duration)
SPREAD_TRAINING = TableColumn("training", lambda r: _training(r.row), lambda r: r.row.train_s)
SEARCH = measure("search", "tuning_s", numbers.duration)
DEFAULT_RMSE = measure("default RMSE", "default_rmse", numbers.figure)
WAIT = measure("wait", "total_s", numbers.duration)
SETUP = measure("set-up", "setup_s", numbers.duration)
NEXT_SETUP = measure("next", "next_setup_s", numbers.duration)
THROUGHPUT = TableColumn("rows/s", lambda r: numbers.rate(_throughput(r)), _throughput)
CONVERGENCE = (
    measure("rows fitted", "n_train", _count),
    measure("epochs", "epochs_trained", _count),
    measure("one epoch", "train_s_per_epoch", numbers.duration),
    TableColumn("to target", _to_target, lambda r: r.row.time_to_target_s),
)
EXTRA = {
    "inference": (
        measure("predict rows/s", "predict_rows_per_s", numbers.rate),
        measure("one row", "predict_latency_s", numbers.duration),
        measure("p99", "predict_latency_p99_s", numbers.duration),
        _call("native call", "predict_call"),
        measure("usual", "predict_usual_latency_s", numbers.duration),
        _call("usual call", "predict_usual_call"),
    ),
    "memory": (
        measure("peak MB", "peak_rss_mb", numbers.figure),
        measure("GPU MB", "peak_gpu_mb", numbers.figure),
    ),
}


def table(
    title: str, columns: Sequence[TableColumn], results: Iterable[Result], notes: Iterable[str] = ()
) -> Section:
    """Without the columns that no row has a figure for."""
    results = list(results)
    columns = [c for c in columns if any(c.text(result) != numbers.ABSENT for result in results)]
    return Section(
        title=title,
        headers=tuple(column.header for column in columns),
        rows=tuple(tuple(column.text(result) for column in columns) for result in results),
        numeric=frozenset(column.header for column in columns if column.value),
        notes=tuple(notes),
        values=tuple(tuple(c.value(r) if c.value else None for c in columns) for r in results),
    )
