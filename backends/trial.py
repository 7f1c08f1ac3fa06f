"""The stages of one trial, whatever the framework: set up, train, predict and measure."""

import contextlib
import gc
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from backends import clock
from backends.code import CodeError, load
from backends.inference import time_predictions
from backends.inputs import count_rows
from backends.messages import Pause, Trained
from backends.models import LoopModel, Network
from backends.precision import prove_precision
from backends.process import forget_peak_rss, peak_rss_mb
from backends.profiling import Profiler
from backends.protocol import Adapter, Array, Regressor
from backends.seeding import initial_weights
from backends.setting import Setting
from backends.validation import Validation

Report = Callable[[Pause], None]

_WARM_UP_ROWS = 64  # of a model that trains itself
_MOST_LAYERS = 500
_LAP_S = 0.05  # the longest that an estimator's rounds go on without a pause


class Diverged(Exception):
    pass


class _Stop(BaseException):
    """Ends a training early, through any `except Exception` of the user's."""


class _OutOfPatience(_Stop):
    """Ends a training that has stopped improving. Unlike any other stop, it leaves a model."""


@dataclass(frozen=True)
class SetUp:
    """A case's regressor, which later trials reset and use again."""

    regressor: Regressor
    metrics: dict[str, float]  # only the first of those trials has them


@dataclass
class _Training:
    """What is known of a training so far."""

    on_clock: clock.Clock
    evaluation: clock.Clock
    validation: Validation
    profiler: Profiler | None
    ends_s: list[float] = field(default_factory=list)  # the training time after each epoch
    losses: list[float] = field(default_factory=list)
    best_predicted: Array | None = None  # the test rows, at the best epoch so far
    whole: bool = True


def _draw_order(setting: Setting, epoch: int) -> None:
    """While the clock is stopped."""
    if epoch < len(setting.orders):
        _ = setting.orders[epoch]


def _reset(setting: Setting, regressor: Regressor) -> None:
    request = setting.request
    # Copies, because a framework may train in the very memory it was handed.
    weights = [weight.copy() for weight in request.weights or ()]
    if request.weights is None and isinstance(request.model, Network):
        weights = initial_weights(request.model, setting.task.n_features, request.seed)
    regressor.reset(weights, request.seed)
    regressor.synchronize()
    _draw_order(setting, 0)


def _prove_device(setting: Setting, regressor: Regressor) -> None:
    if (found := regressor.device()) != setting.task.device:
        raise RuntimeError(f"the weights are on the {found}, not the {setting.task.device}")


def _warmed_up(setting: Setting, adapter: Adapter) -> tuple[Regressor, float]:
    """A new regressor that has trained one epoch, which traces and compiles, and its seconds."""

    def stop(loss: float | None = None, *, validation_rmse: float | None = None) -> None:
        raise _Stop

    setup, model = setting.new_clock(), setting.task.model
    setup.start()
    regressor = adapter(setting.task)
    if model.has_loops and model.code:  # resetting builds it again, which its user would not
        setup.stop()
        _reset(setting, regressor)
        setup.start()
    else:
        _reset(setting, regressor)
    if model.has_loops:
        x, y, keywords = setting.rows_for(regressor)
        regressor.fit(x, y, setting.orders[:1], lambda loss: None, **keywords)
    else:
        # A few rows pay for one-off imports. A model may need more, which is no fault.
        with contextlib.suppress(Exception, _Stop):
            x, y, keywords = setting.rows_for(regressor, _WARM_UP_ROWS)
            regressor.fit(x, y, setting.orders, stop, **keywords)
    regressor.synchronize()
    setup.stop()
    return regressor, setup.elapsed_s


def set_up(setting: Setting, adapter: Adapter) -> SetUp:
    if setting.request.searching:  # whose time is the user's wait, warm or not
        return SetUp(adapter(setting.task), {})
    regressor, seconds = _warmed_up(setting, adapter)
    metrics = {"setup_s": seconds}
    if setting.request.second_set_up and setting.task.model.has_loops:
        del regressor  # two might not fit in memory
        gc.collect()
        regressor, metrics["next_setup_s"] = _warmed_up(setting, adapter)
    _prove_device(setting, regressor)
    prove_precision(regressor)
    return SetUp(regressor, metrics)


def _predicted(setting: Setting, regressor: Regressor, x: Any) -> Array:
    predicted = np.array(regressor.predict(x), np.float64)
    if predicted.shape != (n_rows := count_rows(x),):
        code = setting.task.model.code
        message = f"predict gave shape {predicted.shape} for {n_rows} rows, not a vector"
        raise CodeError(message, at=code and load(code))
    return predicted


def _note_epoch(
    setting: Setting, regressor: Regressor, training: _Training, loss: float | None
) -> bool:
    """Returns whether patience has run out."""
    epoch, model, validation = len(training.ends_s), setting.task.model, training.validation
    if loss is not None:
        training.losses.append(float(loss))
        if not math.isfinite(training.losses[-1]):
            raise Diverged(f"the loss became {training.losses[-1]} in epoch {epoch}")
    if not isinstance(model, LoopModel) or setting.n_train(regressor) == len(setting.y):
        return False
    validation.note(model, _predicted(setting, regressor, setting.x_validation))
    if not math.isfinite(validation.losses[-1]):
        raise Diverged(f"the validation loss is not finite in epoch {epoch}")
    if model.early_stopping and not validation.epochs_since_best and not setting.request.searching:
        # Keeping predictions, where others keep weights, asks nothing more of an adapter.
        training.best_predicted = _predicted(setting, regressor, setting.x_test)
    return 0 < model.early_stopping <= validation.epochs_since_best


def _train(setting: Setting, regressor: Regressor, report: Report) -> _Training:
    """Resets, and times one `fit`."""
    request, resumed = setting.request, 0.0
    on_clock, profiler = setting.new_clock(), Profiler() if request.profile else None
    validation = Validation(request.y_fit[request.n_train :])
    training = _Training(on_clock, setting.new_clock(), validation, profiler)
    ends_s = training.ends_s
    # Reading the whole clock would add a tenth to a booster's shortest rounds.
    brief_rounds = request.model.one_pass and not (request.shares_core or request.stop_after)

    def resume() -> None:
        nonlocal resumed
        if profiler:
            profiler.start()
        on_clock.start()
        resumed = clock.now_s()

    def pause() -> None:
        regressor.synchronize()
        on_clock.stop()
        if profiler:
            profiler.stop()

    def on_epoch(loss: float | None = None, *, validation_rmse: float | None = None) -> None:
        if validation_rmse is not None:
            validation.note_rmse(validation_rmse)
        if brief_rounds and loss is None and (lap_s := clock.now_s() - resumed) < _LAP_S:
            ends_s.append(on_clock.elapsed_s + lap_s)
            return
        pause()
        ends_s.append(on_clock.elapsed_s)
        training.evaluation.start()
        out_of_patience = _note_epoch(setting, regressor, training, loss)
        training.evaluation.stop()
        if len(ends_s) == request.stop_after:
            raise _Stop
        if out_of_patience:
            raise _OutOfPatience
        _draw_order(setting, len(ends_s))
        report(Pause("training", len(ends_s)))
        resume()

    if request.afresh:
        _reset(setting, regressor)
    x, y, keywords = setting.rows_for(regressor)
    gc.collect()
    forget_peak_rss()
    report(Pause("starting"))
    try:
        resume()
        regressor.fit(x, y, setting.orders, on_epoch, **keywords)
        pause()
    except _Stop as stop:
        training.whole = isinstance(stop, _OutOfPatience)
    report(Pause("finished", len(ends_s)))
    _prove_device(setting, regressor)
    return training


def _validation_error(setting: Setting, regressor: Regressor, training: _Training) -> float:
    """Of the model that is tested. Not a number without validation rows."""
    validation = training.validation
    if setting.task.model.early_stopping and validation.best_epoch:
        return validation.errors[validation.best_epoch - 1]
    if setting.n_train(regressor) == len(setting.y):
        return math.nan
    return validation.error(_predicted(setting, regressor, setting.x_validation))


def _predict(setting: Setting, regressor: Regressor, training: _Training) -> Array:
    predicted = training.best_predicted
    if predicted is None:
        predicted = _predicted(setting, regressor, setting.x_test)
    if not np.isfinite(predicted).all():
        raise Diverged("some predictions are not finite")
    return predicted


def _counts(setting: Setting, regressor: Regressor, training: _Training) -> dict[str, float]:
    """What is unknown is left out."""

    def optional(name: str) -> float | None:
        value: float | None = getattr(regressor, name, lambda: None)()
        return value

    task, epochs = setting.task, len(training.ends_s)
    counts = {
        "epochs_trained": epochs,
        "best_epoch": training.best_predicted is not None and training.validation.best_epoch,
        "rows_trained": setting.n_train(regressor) * (1 if task.model.one_pass else epochs),
        "parameters": task.model.parameters(task.n_features)
        if isinstance(task.model, Network)
        else optional("n_parameters"),
        "peak_rss_mb": peak_rss_mb(),
        "peak_gpu_mb": optional("peak_gpu_mb") if task.device == "gpu" else None,
    }
    return {name: float(value) for name, value in counts.items() if value}


def measure(setting: Setting, ready: SetUp, report: Report) -> Trained:
    request, regressor = setting.request, ready.regressor
    training = _train(setting, regressor, report)
    on_clock, errors = training.on_clock, training.validation.errors
    is_curve = len(errors) == len(training.ends_s) and all(map(math.isfinite, errors))
    # A set-up trained one epoch, which the user would wait for only once.
    epoch_s = training.ends_s[0] if request.model.has_loops and training.ends_s else 0.0
    metrics = {name: max(seconds - epoch_s, 0.0) for name, seconds in ready.metrics.items()} | {
        "train_s": on_clock.elapsed_s,
        "train_cpu_s": on_clock.cpu_s,
        "train_queued_s": 0.0 if request.shares_core else on_clock.queued_s,
    }
    trained = Trained(
        metrics=metrics,
        n_train=setting.n_train(regressor),
        n_validation=len(setting.y) - setting.n_train(regressor),
        n_features=setting.task.n_features,
        epoch_s=tuple(end - start for start, end in pairwise([0.0, *training.ends_s])),
        losses=tuple(training.losses),
        validation_losses=tuple(training.validation.losses),
        validation_errors=tuple(errors) if is_curve else (),
        profile=training.profiler.seconds if training.profiler else {},
        asleep_s=on_clock.asleep_s,
    )
    if not training.whole:
        return trained
    if request.searching:
        error = _validation_error(setting, regressor, training)
        return replace(trained, metrics=metrics | {"validation_error": error})
    training.evaluation.start()
    predicted, error = (
        _predict(setting, regressor, training),
        _validation_error(setting, regressor, training),
    )
    # Once for each regressor. A call that waits for a shared core would make the percentile.
    thorough = bool(ready.metrics) and not request.shares_core
    costs, calls = (
        ({}, ())
        if request.verifying
        else time_predictions(
            regressor,
            setting.x_test,
            setting.new_clock,
            thorough=thorough,
            shares_core=request.shares_core,
        )
    )
    training.evaluation.stop()
    metrics = metrics | costs | _counts(setting, regressor, training)
    metrics["evaluation_s"] = training.evaluation.elapsed_s
    if math.isfinite(error):
        metrics["validation_error"] = error
    describes = ready.metrics and request.model.has_loops and request.model.code
    layers = getattr(regressor, "layers", lambda: ())()[:_MOST_LAYERS] if describes else ()
    return replace(
        trained,
        metrics=metrics,
        predicted=predicted,
        calls=calls,
        layers=tuple(layers),
        chosen=getattr(regressor, "chosen_params", dict)(),
    )
