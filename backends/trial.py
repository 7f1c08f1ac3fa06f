"""How one trial is measured, whatever the framework."""

import contextlib
import gc
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from backends import clock
from backends.code import CodeError, load
from backends.frames import Frame, FrameColumn
from backends.inference import rows_of, time_predictions
from backends.messages import Pause, Train, Trained
from backends.models import LoopModel, Network
from backends.precision import prove_precision
from backends.process import forget_peak_rss, peak_rss_mb
from backends.profiling import Profiler
from backends.protocol import Adapter, Array, Regressor, Task
from backends.seeding import batch_orders, initial_weights
from backends.validation import Validation

_WARM_UP_ROWS = 256  # of a model that trains itself
_LAP_S = 0.05  # the longest that an estimator's rounds go on without a pause


class Diverged(Exception):
    pass


class _Stop(BaseException):
    """Ends a training early, through any `except Exception` of the user's."""


class _OutOfPatience(_Stop):
    """Ends a training that has stopped improving. Unlike any other stop, it leaves a model."""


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
            dense_gradients=request.dense_gradients,
        )
        self._orders: Any = request.orders
        if self._orders is None:
            self._orders = batch_orders(model.epochs or 0, self._n_train, request.seed)
        self._metrics: dict[str, float] = {}
        self._ends_s: list[float] = []  # the training time at the end of each epoch
        self._losses: list[float] = []
        self._validation = Validation(request.y_fit[request.n_train :])
        self._best_predicted: Array | None = None  # the test rows, at the best epoch so far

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
            # Copies, since the user's code may change them, and they are predicted afterwards.
            keywords["validation"] = tuple(rows_of(a, held_out).copy() for a in (self._x, self._y))
        rows = slice(min(self._n_train, most_rows or self._n_train))
        x, y = rows_of(self._x, rows), rows_of(self._y, rows)
        if most_rows:  # the user's code may change them in place, and the trial needs them next
            x, y = x.copy(), y.copy()
        return partial(regressor.fit, x, y, **keywords)

    def set_up(self, adapter: Adapter) -> Built:
        """Build a regressor and train one epoch, which traces and compiles."""

        def stop(loss: float | None = None, *, validation_rmse: float | None = None) -> None:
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
        prove_precision(regressor)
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

    def _predict_validation(self, regressor: Regressor) -> Array:
        return self._predict(regressor, rows_of(self._x, slice(self._n_train, None)))

    def _end_epoch(self, regressor: Regressor, loss: float | None) -> bool:
        """Returns whether patience has run out."""
        epoch, model, validation = len(self._ends_s), self.task.model, self._validation
        if loss is not None:
            self._losses.append(float(loss))
            if not math.isfinite(self._losses[-1]):
                raise Diverged(f"the loss became {self._losses[-1]} in epoch {epoch}")
        if not isinstance(model, LoopModel) or self._n_train == len(self._y):
            return False
        validation.note(model, self._predict_validation(regressor))
        if not math.isfinite(validation.losses[-1]):
            raise Diverged(f"the validation loss is not finite in epoch {epoch}")
        if model.early_stopping and not validation.epochs_since_best:
            # Keeping predictions, where others keep weights, asks nothing more of an adapter.
            self._best_predicted = self._predict(regressor, self._x_test)
        return 0 < model.early_stopping <= validation.epochs_since_best

    def measure(self, regressor: Regressor, report: Callable[[Pause], None]) -> Trained:
        """Reset, time one `fit`, then time prediction."""
        training, evaluation, request = self._new_clock(), self._new_clock(), self._request
        profiler = Profiler() if request.profile else None
        ends_s, resumed = self._ends_s, 0.0
        # Reading the whole clock would add a tenth to a booster's shortest rounds.
        brief_rounds = self.task.model.one_pass and not (request.shares_core or request.stop_after)

        def resume() -> None:
            nonlocal resumed
            if profiler:
                profiler.start()
            training.start()
            resumed = clock.now_s()

        def pause() -> None:
            regressor.synchronize()
            training.stop()
            if profiler:
                profiler.stop()

        def on_epoch(loss: float | None = None, *, validation_rmse: float | None = None) -> None:
            if validation_rmse is not None:
                self._validation.note_rmse(validation_rmse)
            if brief_rounds and loss is None and (lap_s := clock.now_s() - resumed) < _LAP_S:
                ends_s.append(training.elapsed_s + lap_s)
                return
            pause()
            ends_s.append(training.elapsed_s)
            evaluation.start()
            out_of_patience = self._end_epoch(regressor, loss)
            evaluation.stop()
            if len(ends_s) == request.stop_after:
                raise _Stop
            if out_of_patience:
                raise _OutOfPatience
            self._draw_order(len(ends_s))
            report(Pause("training", len(ends_s)))
            resume()

        if request.afresh:
            self._reset(regressor)
        fit = self._fitting(regressor)
        gc.collect()
        forget_peak_rss()
        report(Pause("starting"))
        whole = True
        try:
            resume()
            fit(self._orders, on_epoch)
            pause()
        except _Stop as stop:
            whole = isinstance(stop, _OutOfPatience)
        report(Pause("finished", len(ends_s)))
        self._prove_device(regressor)
        self._metrics |= {
            "train_s": training.elapsed_s,
            "train_cpu_s": training.cpu_s,
            "train_queued_s": 0.0 if request.shares_core else training.queued_s,
        }
        errors = self._validation.errors
        is_curve = len(errors) == len(ends_s) and all(map(math.isfinite, errors))
        trained = Trained(
            metrics=self._metrics,
            n_train=self._n_train,
            n_validation=len(self._y) - self._n_train,
            n_features=self.task.n_features,
            epoch_s=tuple(end - start for start, end in pairwise([0.0, *ends_s])),
            losses=tuple(self._losses),
            validation_losses=tuple(self._validation.losses),
            validation_errors=tuple(errors) if is_curve else (),
            profile=profiler.seconds if profiler else {},
            asleep_s=training.asleep_s,
        )
        if not whole:
            return trained
        evaluation.start()
        predicted = self._final_predictions(regressor)
        # Once for each regressor. A call that waits for a shared core would make the percentile.
        thorough = "setup_s" in self._metrics and not request.shares_core
        costs, calls = time_predictions(regressor, self._x_test, self._new_clock, thorough=thorough)
        evaluation.stop()
        self._metrics |= {"evaluation_s": evaluation.elapsed_s, **costs, **self._counts(regressor)}
        return replace(trained, predicted=predicted, calls=calls)

    def _final_predictions(self, regressor: Regressor) -> Array:
        """For the test rows. Notes the validation error of the model that made them."""
        validation, predicted, error = self._validation, self._best_predicted, math.nan
        if predicted is not None:
            error = validation.errors[validation.best_epoch - 1]
        else:
            predicted = self._predict(regressor, self._x_test)
            if self._n_train < len(self._y):
                error = validation.error(self._predict_validation(regressor))
        if not np.isfinite(predicted).all():
            raise Diverged("some predictions are not finite")
        if math.isfinite(error):
            self._metrics["validation_error"] = error
        return predicted

    def _counts(self, regressor: Regressor) -> dict[str, float]:
        """What is unknown is left out."""

        def optional(name: str) -> float | None:
            value: float | None = getattr(regressor, name, lambda: None)()
            return value

        model, epochs = self.task.model, len(self._ends_s)
        counts = {
            "epochs_trained": epochs,
            "best_epoch": self._best_predicted is not None and self._validation.best_epoch,
            "rows_trained": self._n_train * (1 if model.one_pass else epochs),
            "parameters": model.parameters(self.task.n_features)
            if isinstance(model, Network)
            else optional("n_parameters"),
            "peak_rss_mb": peak_rss_mb(),
            "peak_gpu_mb": optional("peak_gpu_mb") if self.task.device == "gpu" else None,
        }
        return {name: float(value) for name, value in counts.items() if value}
