# /// script
# [tool.bench]
# class = "SklearnRegressor"
# imports = ["sklearn"]
# trains = "baselines"
# loops = ["stock"]
# devices = ["cpu"]
# ///
"""scikit-learn, and any estimator that follows its conventions."""

import pkgutil
from collections.abc import Sequence

import numpy as np

from backends.models import Baseline
from backends.protocol import Array, OnEpoch, Task


class SklearnRegressor:
    def __init__(self, task: Task[Baseline]) -> None:
        self._class = pkgutil.resolve_name(task.model.estimator)
        self._params = task.model.params

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        self._estimator = self._class(**self._params)
        if self._estimator.get_params().get("random_state", 0) is None:
            self._estimator.set_params(random_state=seed)

    def fit(self, x: Array, y: Array, orders: Array, on_epoch: OnEpoch) -> None:
        self._estimator.fit(x, y)

    def predict(self, x: Array) -> Array:
        return np.ravel(self._estimator.predict(x))

    def synchronize(self) -> None:
        pass

    def device(self) -> str:
        return "cpu"
