"""How one trial is measured, whatever the framework."""

import gc
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from backends.clock import Calibration, Clock, typical_s
from backends.models import Network
from backends.process import forget_peak_rss, peak_rss_mb
from backends.protocol import Array, Regressor, Task
from backends.seeding import batch_orders, initial_weights

Adapter = Callable[[Task[Any]], Regressor]

_BASELINE_WARM_UP_ROWS = 256


class Diverged(Exception):
    pass


@dataclass(frozen=True)
class Start:
    """What a training starts from. Baselines get no weights and no orders."""

    weights: Sequence[Array]
    orders: Array
    seed: int

    @classmethod
    def seeded(cls, task: Task[Any], seed: int) -> "Start":
        if not isinstance(network := task.model, Network):
            return cls([], np.empty((0, 0), np.int32), seed)
        return cls(
            initial_weights(network, task.n_features, seed),
            batch_orders(network.epochs, task.n_rows, seed),
            seed,
        )

    def apply(self, regressor: Regressor) -> None:
        # Copies, because a framework may train in the very memory it was handed.
        regressor.reset([weight.copy() for weight in self.weights], self.seed)
        regressor.synchronize()


def set_up(
    adapter: Adapter, task: Task[Any], start: Start, x: Array, y: Array
) -> tuple[Regressor, float]:
    """Build a regressor and train one epoch, which traces and compiles. Returns the seconds."""
    if not isinstance(task.model, Network):
        x, y = x[:_BASELINE_WARM_UP_ROWS], y[:_BASELINE_WARM_UP_ROWS]
    clock = Clock()
    clock.start()
    regressor = adapter(task)
    start.apply(regressor)
    regressor.fit(x, y, start.orders[:1], lambda loss: None)
    regressor.synchronize()
    clock.stop()
    _prove_device(regressor, task)
    return regressor, clock.wall_s


def _prove_device(regressor: Regressor, task: Task[Any]) -> None:
    if (found := regressor.device()) != task.device:
        raise RuntimeError(f"the weights are on the {found}, not the {task.device}")


def _predict(regressor: Regressor, x: Array) -> Array:
    predicted = np.array(regressor.predict(x), np.float64)
    if predicted.shape != (len(x),):
        raise ValueError(f"predict gave shape {predicted.shape} for {len(x)} rows, not a vector")
    return predicted


def _loss(network: Network, errors: Array) -> float:
    if network.loss == "absolute":
        return float(np.abs(errors).mean())
    return float(np.square(errors).mean()) * (0.5 if network.loss == "half-squared" else 1)


def measure(
    regressor: Regressor,
    task: Task[Any],
    start: Start,
    data: dict[str, Array],
    report: Callable[[int], None],
) -> tuple[dict[str, Any], Array]:
    """Reset, time one `fit`, then time prediction. Returns the figures and the test predictions."""
    clock, calibration, evaluation = Clock(), Calibration(), Clock()
    losses: list[float] = []
    validation_losses: list[float] = []

    def on_epoch(loss: float) -> None:
        regressor.synchronize()
        clock.stop()
        calibration.keep_up(clock.wall_s)
        losses.append(float(loss))
        if not math.isfinite(losses[-1]):
            raise Diverged(f"the loss became {losses[-1]} in epoch {len(losses)}")
        if len(data["y_validation"]):
            evaluation.start()
            errors = _predict(regressor, data["x_validation"]) - data["y_validation"]
            validation_losses.append(_loss(task.model, errors))
            evaluation.stop()
            if not math.isfinite(validation_losses[-1]):
                raise Diverged(f"the validation loss is not finite in epoch {len(losses)}")
        report(len(losses))
        clock.start()

    start.apply(regressor)
    gc.collect()
    forget_peak_rss()
    calibration.sample(1)
    clock.start()
    regressor.fit(data["x_train"], data["y_train"], start.orders, on_epoch)
    regressor.synchronize()
    clock.stop()
    calibration_s, calibration_cpu_s = calibration.finish()
    _prove_device(regressor, task)

    x_test, one_row = data["x_test"], data["x_test"][:1]
    evaluation.start()
    predicted = _predict(regressor, x_test)
    if not np.isfinite(predicted).all():
        raise Diverged("some predictions are not finite")
    predict_s = typical_s(lambda: regressor.predict(x_test))
    regressor.predict(one_row)
    predict_latency_s = typical_s(lambda: regressor.predict(one_row))
    evaluation.stop()
    peak_gpu_mb = getattr(regressor, "peak_gpu_mb", None) if task.device == "gpu" else None
    figures = {
        "train_s": clock.wall_s,
        "train_cpu_s": clock.cpu_s,
        "calibration_s": calibration_s,
        "calibration_cpu_s": calibration_cpu_s,
        "predict_s": predict_s,
        "predict_latency_s": predict_latency_s,
        "evaluation_s": evaluation.wall_s,
        "peak_rss_mb": peak_rss_mb(),
        "peak_gpu_mb": peak_gpu_mb() if peak_gpu_mb else None,
        "losses": losses,
        "validation_losses": validation_losses,
    }
    return figures, predicted
