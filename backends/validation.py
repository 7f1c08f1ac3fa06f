"""A training's progress on its validation rows, and early stopping for every network."""

import math

import numpy as np

from backends.models import LoopModel
from backends.protocol import Array


class Validation:
    """Errors are RMSE over the target's deviation, which no model's scaling changes."""

    def __init__(self, y: Array) -> None:
        self._y = np.asarray(y, np.float64)
        self._deviation = float(self._y.std()) if len(y) and np.ptp(self._y) else math.nan
        self.losses: list[float] = []
        self.errors: list[float] = []
        self.best_epoch = 0  # counted from 1

    def error(self, predicted: Array) -> float:
        """Not a number where the rows are all alike."""
        return math.sqrt(np.mean((predicted - self._y) ** 2)) / self._deviation

    def note_rmse(self, rmse: float) -> None:
        """For a model that validates itself."""
        self.errors.append(float(rmse) / self._deviation)

    def note(self, model: LoopModel, predicted: Array) -> None:
        size = np.abs(predicted - self._y)
        if model.loss == "huber":
            loss = float(np.where(size < 1, size**2 / 2, size - 0.5).mean())
        else:
            loss = float((size if model.loss == "absolute" else size**2).mean()) * model.loss_scale
        self.losses.append(loss)
        self.errors.append(self.error(predicted))
        if not self.best_epoch or loss < self.losses[self.best_epoch - 1]:
            self.best_epoch = len(self.losses)

    @property
    def epochs_since_best(self) -> int:
        return len(self.losses) - self.best_epoch
