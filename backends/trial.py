"""How one trial is measured, whatever the framework."""

import contextlib
import cProfile
import gc
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from backends import clock
from backends.code import CodeError, load
from backends.frames import Frame, FrameColumn
from backends.messages import Pause, Train, Trained
from backends.models import LoopModel, Network
from backends.process import forget_peak_rss, peak_rss_mb
from backends.protocol import Adapter, Array, Regressor, Task
from backends.seeding import batch_orders, initial_weights

_WARM_UP_ROWS = 256  # of a model that trains itself


class Diverged(Exception):
    pass


class _Stop(BaseException):
    """Ends a training early, through any `except Exception` of the user's."""


def _rows(table: Any, rows: slice) -> Any:
    return table.iloc[rows] if hasattr(table, "iloc") else table[rows]


def _loss(model: LoopModel, errors: Array) -> float:
    size = np.abs(errors)
    if model.loss == "huber":
        return float(np.where(size < 1, size**2 / 2, size - 0.5).mean())
    return float((size if model.loss == "absolute" else size**2).mean()) * model.loss_scale


@dataclass(frozen=True)
class Built:
    """A case's regressor, which later trials reset and use again."""

    case: int | str
    task: Task[Any]
    regressor: Regressor


class Training:
    """One request, from building or resetting its regressor to the figures."""

    def __init__(self, request: Train, loop: str, device: str, cores: int) -> None:
        self._request, model = request, request.model
        self._new_clock = partial(clock.Clock, alone=request.shares_core, cores=cores)
        self._x, self._x_test = (
            x.to_pandas() if isinstance(x, Frame) else x for x in (request.x_fit, request.x_test)
        )
        self._y: Any = request.y_fit
        if isinstance(request.x_fit, Frame):
            self._y = Frame((FrameColumn(name="y", values=request.y_fit),)).to_pandas()["y"]
        self._n_train = request.n_train if model.has_loops else len(self._y)
        self.task = Task(
            model=model,
            n_rows=self._n_train,
            n_features=self._x.shape[1],
            loop=loop,
            device=device,
            shuffle=request.shuffle,
            verifying=request.verifying,
        )
        self._orders: Any = request.orders
        if self._orders is None:
            self._orders = batch_orders(model.epochs or 0, self._n_train, request.seed)
        self._metrics: dict[str, float] = {}
        self._epoch_s: list[float] = []
        self._losses: list[float] = []
        self._validation_losses: list[float] = []

    def _reset(self, regressor: Regressor) -> None:
        request = self._request
        # Copies, because a framework may train in the very memory it was handed.
        weights = [weight.copy() for weight in request.weights or ()]
        if request.weights is None and isinstance(request.model, Network):
            weights = initial_weights(request.model, self.task.n_features, request.seed)
        regressor.reset(weights, request.seed)
        regressor.synchronize()
        self._draw_order(0)

    def _draw_order(self, epoch: int) -> None:
        """While the clock is stopped."""
        if epoch < len(self._orders):
            _ = self._orders[epoch]

    def _fitting(self, regressor: Regressor, most_rows: int | None = None) -> Callable[..., None]:
        """`fit` with its rows, waiting for orders and `on_epoch`."""
        keywords: dict[str, Any] = {}
        if getattr(regressor, "takes_validation", False):
            self._n_train = self._request.n_train
            held_out = slice(self._n_train, most_rows and self._n_train + most_rows)
            keywords["validation"] = _rows(self._x, held_out), _rows(self._y, held_out)
        rows = slice(min(self._n_train, most_rows or self._n_train))
        x, y = _rows(self._x, rows), _rows(self._y, rows)
        if most_rows:  # the user's code may change them in place, and the trial needs them next
            x, y = x.copy(), y.copy()
            keywords = {name: (a.copy(), b.copy()) for name, (a, b) in keywords.items()}
        return partial(regressor.fit, x, y, **keywords)

    def set_up(self, adapter: Adapter) -> Built:
        """Build a regressor and train one epoch, which traces and compiles."""

        def stop(loss: float | None = None) -> None:
            raise _Stop

        setup = self._new_clock()
        setup.start()
        regressor = adapter(self.task)
        self._reset(regressor)
        if self.task.model.has_loops:
            self._fitting(regressor)(self._orders[:1], lambda loss: None)
        else:
            # A few rows pay for one-off imports. A model may need more, which is no fault.
            with contextlib.suppress(Exception, _Stop):
                self._fitting(regressor, _WARM_UP_ROWS)(self._orders, stop)
        regressor.synchronize()
        setup.stop()
        self._prove_device(regressor)
        self._metrics["setup_s"] = setup.elapsed_s
        return Built(self._request.case, self.task, regressor)

    def _prove_device(self, regressor: Regressor) -> None:
        if (found := regressor.device()) != self.task.device:
            raise RuntimeError(f"the weights are on the {found}, not the {self.task.device}")

    def _predict(self, regressor: Regressor, x: Any) -> Array:
        predicted = np.array(regressor.predict(x), np.float64)
        if predicted.shape != (len(x),):
            code = self.task.model.code
            message = f"predict gave shape {predicted.shape} for {len(x)} rows, not a vector"
            raise CodeError(message, at=code and load(code))
        return predicted

    def _end_epoch(self, regressor: Regressor, loss: float | None) -> None:
        epoch, model = len(self._epoch_s), self.task.model
        if loss is not None:
            self._losses.append(float(loss))
            if not math.isfinite(self._losses[-1]):
                raise Diverged(f"the loss became {self._losses[-1]} in epoch {epoch}")
        if isinstance(model, LoopModel) and self._n_train < len(self._y):
            errors = self._predict(regressor, self._x[self._n_train :]) - self._y[self._n_train :]
            self._validation_losses.append(_loss(model, errors))
            if not math.isfinite(self._validation_losses[-1]):
                raise Diverged(f"the validation loss is not finite in epoch {epoch}")

    def measure(self, regressor: Regressor, report: Callable[[Pause], None]) -> Trained:
        """Reset, time one `fit`, then time prediction."""
        training, evaluation, request = self._new_clock(), self._new_clock(), self._request
        profiler = cProfile.Profile(_own_time, builtins=False) if request.profile else None
        ended_s = 0.0

        def pause() -> None:
            regressor.synchronize()
            training.stop()

        def on_epoch(loss: float | None = None) -> None:
            nonlocal ended_s
            pause()
            self._epoch_s.append(training.elapsed_s - ended_s)
            ended_s = training.elapsed_s
            if not profiler:
                evaluation.start()
                self._end_epoch(regressor, loss)
                evaluation.stop()
            if len(self._epoch_s) == request.stop_after:
                raise _Stop
            self._draw_order(len(self._epoch_s))
            report(Pause("training", len(self._epoch_s)))
            training.start()

        self._reset(regressor)
        fit = self._fitting(regressor)
        gc.collect()
        forget_peak_rss()
        report(Pause("starting"))
        whole = False
        try:
            if profiler:
                profiler.enable()
            training.start()
            fit(self._orders, on_epoch)
            pause()
            whole = True
        except _Stop:
            pass
        finally:
            if profiler:
                profiler.disable()
        report(Pause("finished", len(self._epoch_s)))
        self._prove_device(regressor)
        self._metrics |= {
            "train_s": training.elapsed_s,
            "train_cpu_s": training.cpu_s,
            "train_queued_s": 0.0 if request.shares_core else training.queued_s,
        }
        trained = Trained(
            metrics=self._metrics,
            n_train=self._n_train,
            n_validation=len(self._y) - self._n_train,
            n_features=self.task.n_features,
            epoch_s=tuple(self._epoch_s),
            losses=tuple(self._losses),
            validation_losses=tuple(self._validation_losses),
            profile=_seconds_by_function(profiler) if profiler else {},
        )
        if not whole:
            return trained
        evaluation.start()
        predicted = self._time_predictions(regressor)
        evaluation.stop()
        self._metrics |= {"evaluation_s": evaluation.elapsed_s, **self._counts(regressor)}
        return replace(trained, predicted=predicted)

    def _time_predictions(self, regressor: Regressor) -> Array:
        x, one_row = self._x_test, _rows(self._x_test, slice(1))
        predicted = self._predict(regressor, x)
        if not np.isfinite(predicted).all():
            raise Diverged("some predictions are not finite")
        self._metrics["predict_s"] = clock.typical_s(lambda: regressor.predict(x), self._new_clock)
        regressor.predict(one_row)
        latency_s = clock.typical_s(lambda: regressor.predict(one_row), self._new_clock)
        self._metrics["predict_latency_s"] = latency_s
        return predicted

    def _counts(self, regressor: Regressor) -> dict[str, float]:
        """What is unknown is left out."""

        def optional(name: str) -> float | None:
            value: float | None = getattr(regressor, name, lambda: None)()
            return value

        model, epochs = self.task.model, len(self._epoch_s)
        counts = {
            "epochs_trained": epochs,
            "rows_trained": self._n_train * (epochs or model.one_pass),
            "parameters": model.parameters(self.task.n_features)
            if isinstance(model, Network)
            else optional("n_parameters"),
            "peak_rss_mb": peak_rss_mb(),
            "peak_gpu_mb": optional("peak_gpu_mb") if self.task.device == "gpu" else None,
        }
        return {name: float(value) for name, value in counts.items() if value}


def _own_time() -> float:
    now = clock.read()
    return now.wall_s - now.queued_s


def _seconds_by_function(profiler: cProfile.Profile) -> dict[str, float]:
    """Time in compiled code counts towards the Python function that called it."""
    seconds: dict[str, float] = {}
    for entry in profiler.getstats():
        if not isinstance(code := entry.code, str) and not _is_harness(code.co_filename):
            name = f"{code.co_name} ({Path(code.co_filename).name})"
            seconds[name] = seconds.get(name, 0.0) + entry.inlinetime
    return seconds


def _is_harness(file: str) -> bool:
    return Path(file).parent == Path(__file__).parent
