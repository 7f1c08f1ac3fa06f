"""How each library's estimator is given validation rows, patience, threads and a device.

The libraries are never imported here: an estimator that is theirs has loaded them.
"""

import contextlib
import inspect
import json
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from backends.inference import Calls
from backends.models import Estimator
from backends.protocol import Task

HeldOut = tuple[Any, Any] | None  # the validation rows and their targets
OnRound = Callable[..., None]  # `on_epoch`, which here is given `validation_rmse`

MOST_ROUNDS = 10_000  # of a booster that stops early, unless its parameters say otherwise


def _categories(x: Any) -> list[str]:
    return [name for name, kind in getattr(x, "dtypes", {}).items() if kind.name == "category"]


def _coded(x: Any) -> Any:
    """A frame as an array, with each category as its code."""
    if names := _categories(x):
        x = x.assign(**{name: x[name].cat.codes.replace(-1, np.nan) for name in names})
    return np.ascontiguousarray(x, np.float64)


class Fitter:
    """Any estimator. It gets the validation rows if its `fit` names them."""

    ROUNDS: tuple[str, ...] = ()  # its names for the number of rounds

    def __init__(self, estimator: Any, task: Task[Estimator]) -> None:
        self.estimator, self.task = estimator, task
        self.patience, self.gpu = task.model.early_stopping, task.device == "gpu"
        self.threads = int(os.environ.get("BENCH_THREADS", 1))
        self.params = estimator.get_params() if hasattr(estimator, "get_params") else {}
        self.takes_validation = self.configure()
        if task.rounds and self.ROUNDS:
            name = next(filter(self.is_set, self.ROUNDS), self.ROUNDS[0])
            estimator.set_params(**{name: task.rounds})

    def is_set(self, *names: str) -> bool:
        return any(self.params.get(name) is not None for name in names)

    def default(self, name: str, value: object, *aliases: str) -> None:
        if not self.is_set(name, *aliases):
            self.estimator.set_params(**{name: value})

    def configure(self) -> bool:
        """Returns whether it wants validation rows."""
        with contextlib.suppress(ValueError):  # a compiled method may have no signature
            return {"X_val", "y_val"} <= inspect.signature(self.estimator.fit).parameters.keys()
        return False

    def fit(self, x: Any, y: Any, held_out: HeldOut, on_round: OnRound) -> None:
        self.estimator.fit(x, y, **dict(zip(("X_val", "y_val"), held_out or (), strict=False)))

    def native_call(self, x: Any) -> Calls:
        return {}

    def used_gpu(self) -> bool:
        """Of a fitted estimator."""
        return False


class HistogramBoosting(Fitter):
    """It refuses validation rows unless it stops early, as by default it does on large tables."""

    def configure(self) -> bool:
        stops = self.params["early_stopping"]
        if self.patience is not None:
            stops = self.patience > 0
            self.estimator.set_params(early_stopping=stops, n_iter_no_change=self.patience or 1)
        elif stops == "auto" and (stops := self.task.n_rows > 10_000):
            self.estimator.set_params(early_stopping=True)  # though fewer rows are left to fit
        return bool(stops) and super().configure()


class XGBoost(Fitter):
    ROUNDS = ("n_estimators",)

    def configure(self) -> bool:
        self.default("n_jobs", self.threads, "nthread")
        self.default("device", "cuda" if self.gpu else "cpu")
        if self.patience is None:
            self.patience = self.params.get("early_stopping_rounds")
        return bool(self.patience)

    def fit(self, x: Any, y: Any, held_out: HeldOut, on_round: OnRound) -> None:
        def after_iteration(model: Any, epoch: int, log: dict[str, Any]) -> None:
            on_round(validation_rmse=log.get("validation_0", {}).get("rmse", [None])[-1])

        reporter = sys.modules["xgboost"].callback.TrainingCallback
        reporter = type("Reporter", (reporter,), {"after_iteration": staticmethod(after_iteration)})
        self.estimator.set_params(
            callbacks=[reporter(), *(self.params.get("callbacks") or ())],
            early_stopping_rounds=held_out and self.patience,
            enable_categorical=self.params.get("enable_categorical") or bool(_categories(x)),
        )
        if held_out:
            self.default("n_estimators", MOST_ROUNDS)
        self.estimator.fit(x, y, eval_set=held_out and [held_out], verbose=False)

    def native_call(self, x: Any) -> Calls:
        if self.params.get("booster") == "gblinear":  # which cannot predict in place
            return {}
        call = partial(
            self.estimator.get_booster().inplace_predict,
            _coded(x),
            iteration_range=(0, getattr(self.estimator, "best_iteration", -1) + 1),
            missing=self.estimator.missing,
            validate_features=False,
        )
        return {"Booster.inplace_predict": call}

    def used_gpu(self) -> bool:
        """Without a GPU it goes on with the CPU, and only warns."""
        config = json.loads(self.estimator.get_booster().save_config())
        return bool(config["learner"]["generic_param"]["device"] != "cpu")


class LightGBM(Fitter):
    ROUNDS = ("n_estimators",)
    _PATIENCE = ("early_stopping_round", "early_stopping_rounds", "n_iter_no_change")

    def configure(self) -> bool:
        self.default("n_jobs", self.threads, "num_threads")
        self.default("verbosity", -1, "verbose")
        if self.patience is None:
            self.patience = next(filter(None, map(self.params.get, self._PATIENCE)), None)
        return bool(self.patience)

    def fit(self, x: Any, y: Any, held_out: HeldOut, on_round: OnRound) -> None:
        def report(state: Any) -> None:
            found = (r[2] ** 0.5 for r in state.evaluation_result_list or () if r[1] == "l2")
            on_round(validation_rmse=next(found, None))

        self.estimator.set_params(early_stopping_round=self.patience if held_out else 0)
        # Its default is a number, so only the model's table can show that 100 is meant.
        if held_out and self.params["n_estimators"] == 100:
            self.estimator.set_params(
                n_estimators=self.task.model.params.get("n_estimators", MOST_ROUNDS)
            )
        rows: dict[str, Any] = {"eval_set": held_out and [held_out]}
        if held_out and "eval_X" in inspect.signature(self.estimator.fit).parameters:  # since 4.7
            rows = {"eval_X": held_out[0], "eval_y": held_out[1]}
        self.estimator.fit(x, y, callbacks=[report], **rows)

    def native_call(self, x: Any) -> Calls:
        return {"Booster.predict": partial(self.estimator.booster_.predict, _coded(x))}


class CatBoost(Fitter):
    """Its rounds are read from its log: a callback can double its time, and a GPU takes none."""

    ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
    _ROUND = re.compile(r"\d+:\t(?:.*\ttest: ([\d.]+))?")

    def configure(self) -> bool:
        self.default("thread_count", self.threads)
        self.default("task_type", "GPU" if self.gpu else "CPU")
        if self.patience is None:
            self.patience = self.params.get("early_stopping_rounds") or self.params.get("od_wait")
        self.default("allow_writing_files", False)
        return bool(self.patience)

    def fit(self, x: Any, y: Any, held_out: HeldOut, on_round: OnRound) -> None:
        is_rmse = (self.params.get("eval_metric") or self.params.get("loss_function")) == "RMSE"
        ended: list[BaseException] = []

        def write(line: str) -> None:
            if not ended and (found := self._ROUND.match(line)):
                try:
                    on_round(validation_rmse=float(found[1]) if found[1] and is_rmse else None)
                except BaseException as error:  # which cannot pass through CatBoost
                    ended.append(error)

        if names := _categories(x):
            self.default("cat_features", names)
        if held_out:
            self.default(self.ROUNDS[0], MOST_ROUNDS, *self.ROUNDS[1:])
        logs = not self.is_set("silent", "logging_level", "metric_period")
        self.estimator.fit(
            x,
            y,
            eval_set=held_out,
            early_stopping_rounds=held_out and self.patience,
            **({"verbose": 1, "log_cout": SimpleNamespace(write=write)} if logs else {}),
        )
        if ended:
            raise ended[0]

    def native_call(self, x: Any) -> Calls:
        numeric = all(dtype.kind in "biuf" for dtype in getattr(x, "dtypes", ()))
        rows = np.asarray(x.astype(np.float32 if numeric else object))
        return {"predict(array)": partial(self.estimator.predict, rows, thread_count=self.threads)}

    def used_gpu(self) -> bool:
        return bool(self.estimator.get_all_params()["task_type"] == "GPU")


class RealMLP(Fitter):
    """It keeps its best epoch by itself, and stops before its schedule ends only if asked."""

    _EPOCH = re.compile(r"Epoch \d+/\d+: val (?:rmse = *([\d.]+))?")

    def configure(self) -> bool:
        self.default("n_threads", self.threads)
        self.default("device", "cuda" if self.gpu else "cpu")
        self.estimator.set_params(verbosity=2)
        if self.patience:
            self.estimator.set_params(
                use_early_stopping=True,
                early_stopping_additive_patience=self.patience,
                early_stopping_multiplicative_patience=1,
            )
        # Its own cross-validation would be given one split over and over.
        return (self.params.get("n_cv") or 1) == 1

    def fit(self, x: Any, y: Any, held_out: HeldOut, on_round: OnRound) -> None:
        def write(text: str) -> None:  # it takes no callback, but prints each epoch
            if found := self._EPOCH.match(text):
                on_round(validation_rmse=found[1] and float(found[1]))

        if self.takes_validation and not held_out:
            self.default("val_fraction", 0.0)  # or it would hold back rows that count as fitted
        log: Any = SimpleNamespace(write=write, flush=lambda: None, isatty=lambda: False)
        with contextlib.redirect_stdout(log):
            super().fit(x, y, held_out, on_round)

    def used_gpu(self) -> bool:
        """It refuses a device that is not there."""
        return bool(self.estimator.device != "cpu")


_BY_CLASS = {
    "sklearn.HistGradientBoostingRegressor": HistogramBoosting,
    "xgboost.XGBRegressor": XGBoost,
    "lightgbm.LGBMRegressor": LightGBM,
    "catboost.CatBoostRegressor": CatBoost,
    "pytabkit.RealMLP_TD_Regressor": RealMLP,
}


def fitter(estimator: Any, task: Task[Estimator]) -> Fitter:
    """A subclass may have a `fit` of its own, so it counts as any other estimator."""
    kind = type(estimator)
    name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
    return _BY_CLASS.get(name, Fitter)(estimator, task)
