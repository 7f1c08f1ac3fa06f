"""Errors of one trial's predictions, in the target's own units."""

from dataclasses import dataclass

import numpy as np

from backends.protocol import Array


@dataclass(frozen=True)
class Errors:
    rmse: float
    mae: float
    r2: float | None  # undefined where the true values are all the same


def errors_of(true: Array, predicted: Array) -> Errors:
    residuals = predicted - true
    mse, variance = float(np.mean(np.square(residuals))), float(np.var(true))
    return Errors(
        rmse=mse**0.5,
        mae=float(np.mean(np.abs(residuals))),
        r2=1 - mse / variance if np.ptp(true) and variance else None,
    )
