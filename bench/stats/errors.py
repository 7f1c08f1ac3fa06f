"""Errors of one trial's predictions, in the target's own units."""

import numpy as np

from backends.protocol import Array


def errors_of(true: Array, predicted: Array) -> dict[str, float]:
    """By the metric's name. R² is left out where the true values are all the same."""
    residuals = predicted - true
    mse, variance = float(np.mean(np.square(residuals))), float(np.var(true))
    errors = {"rmse": mse**0.5, "mae": float(np.mean(np.abs(residuals)))}
    return errors | ({"r2": 1 - mse / variance} if np.ptp(true) and variance else {})
