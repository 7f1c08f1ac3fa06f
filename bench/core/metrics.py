"""The table of metrics."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from bench.core.trial import Trial

type Reader = Callable[[Trial], float | None]


@dataclass(frozen=True)
class Margin:
    """The smallest change that counts: both a fraction, and an amount of the metric's cost."""

    fraction: float
    amount: float = 0.0


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    unit: Literal["s", "rows/s", "MB", "error", "score", "count"]
    derive: Reader | None = None  # by default a trial holds it under its name
    rate_of: str | None = None  # for a throughput, the time that it is judged by
    summary: Callable[[list[float]], float] | None = None  # in place of the usual average
    fine: Margin | None = None  # for `ab` and `bisect`; a metric without margins is not judged
    coarse: Margin | None = None  # for `check`, `compare` and `history`
    drift: float = 0.0  # the standard deviation of its logarithm between runs of the same code
    in_history: bool = False

    @property
    def depends_on_machine(self) -> bool:
        return self.unit in ("s", "rows/s", "MB")

    @property
    def higher_is_better(self) -> bool:
        return self.unit in ("rows/s", "score")

    def read(self, trial: Trial) -> float | None:
        return self.derive(trial) if self.derive else trial.metrics.get(self.name)

    def cost(self, trial: Trial) -> float | None:
        """What is judged. Lower is better."""
        return trial.metrics.get(self.rate_of) if self.rate_of else self.read(trial)

    def by_seed(self, trials: Iterable[Trial]) -> dict[int, float]:
        return {trial.seed: value for trial in trials if (value := self.read(trial)) is not None}

    def average(self, trials: Iterable[Trial]) -> float | None:
        """The median of what the machine can disturb, and the mean of what only the seed moves."""
        if not (values := list(self.by_seed(trials).values())):
            return None
        if self.rate_of:  # the rate at the median time
            return 1 / statistics.median(1 / value for value in values)
        usual = statistics.median if self.depends_on_machine else statistics.fmean
        return float((self.summary or usual)(values))


def _rate(name: str, label: str, rows: Reader, time: str, **judged: Any) -> Metric:
    def derive(trial: Trial) -> float | None:
        n_rows, seconds = rows(trial), trial.metrics.get(time)
        return n_rows / seconds if n_rows and seconds else None

    return Metric(name, label, "rows/s", derive, rate_of=time, **judged)


def _predicted_rows(trial: Trial) -> float:
    """Older runs timed all their test rows at once."""
    return trial.metrics.get("predict_rows", trial.n_test)


def _per_epoch(trial: Trial) -> float | None:
    epochs = trial.metrics.get("epochs_trained")
    return trial.metrics["train_s"] / epochs if epochs and "train_s" in trial.metrics else None


def _mse(trial: Trial) -> float | None:
    return trial.metrics["rmse"] ** 2 if "rmse" in trial.metrics else None


def _adjusted_r2(trial: Trial) -> float | None:
    r2, freedom = trial.metrics.get("r2"), trial.n_test - trial.n_features - 1
    return None if r2 is None or freedom < 1 else 1 - (1 - r2) * (trial.n_test - 1) / freedom


type _Margins = dict[str, Any]
_TRAINING: _Margins = {"fine": Margin(0.03, 2e-4), "coarse": Margin(0.10, 1e-3), "drift": 0.018}
_CALL: _Margins = {"fine": Margin(0.15, 1e-5), "coarse": Margin(0.30, 3e-5), "drift": 0.05}
_MEMORY: _Margins = {"fine": Margin(0.05, 10.0), "coarse": Margin(0.10, 20.0), "drift": 0.015}
_ERROR: _Margins = {"fine": Margin(0.02), "coarse": Margin(0.02)}

METRICS = {
    metric.name: metric
    for metric in (
        Metric("train_s", "training", "s", **_TRAINING, in_history=True),
        _rate("predict_rows_per_s", "predicted rows/s", _predicted_rows, "predict_s", **_CALL),
        Metric("predict_latency_s", "latency", "s", **_CALL, in_history=True),
        Metric("peak_rss_mb", "memory", "MB", **_MEMORY, in_history=True),
        Metric("peak_gpu_mb", "GPU memory", "MB", **_MEMORY),
        Metric("rmse", "RMSE", "error", **_ERROR, in_history=True),
        Metric("mae", "MAE", "error", **_ERROR),
        _rate(
            "train_rows_per_s", "trained rows/s", lambda t: t.metrics.get("rows_trained"), "train_s"
        ),
        # A regressor that is built again in the same worker finds its caches warm.
        Metric("setup_s", "set-up", "s", summary=max),
        Metric("next_setup_s", "next set-up", "s"),
        Metric("validation_error", "validation error", "error"),
        Metric("tuning_s", "search", "s", summary=statistics.fmean),
        Metric("default_rmse", "default RMSE", "error"),
        Metric("default_train_s", "default training", "s"),
        Metric("mse", "MSE", "error", _mse),
        Metric("r2", "R²", "score"),
        Metric("adjusted_r2", "adjusted R²", "score", _adjusted_r2),
        Metric("epochs_trained", "epochs", "count"),
        Metric("best_epoch", "best epoch", "count"),
        Metric("train_s_per_epoch", "one epoch", "s", _per_epoch),
        Metric("stock_train_s", "stock training", "s"),
        Metric("predict_usual_latency_s", "usual latency", "s"),
        Metric("predict_latency_p99_s", "99th percentile of latency", "s"),
    )
}
JUDGED = tuple(name for name, metric in METRICS.items() if metric.fine)
ERRORS = tuple(name for name in JUDGED if not METRICS[name].depends_on_machine)
TRACKED = tuple(name for name, metric in METRICS.items() if metric.in_history)
