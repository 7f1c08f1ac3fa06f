# /// script
# [tool.bench]
# class = "SklearnRegressor"
# imports = ["sklearn"]
# trains = "baselines"
# loops = ["stock"]
# devices = ["cpu"]
# ///
"""scikit-learn, and any estimator that follows its conventions."""

import copy
import inspect
import json
import random
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from backends import code
from backends.fresh import restore_models
from backends.inference import Calls
from backends.models import Estimator
from backends.pending import wait_for_frameworks
from backends.protocol import Array, OnEpoch, Orders, Task
from backends.sklearn.libraries import HeldOut, fitter

_SEEDS = {"random_state", "random_seed", "seed"}


def _unseeded(estimator: Any) -> list[str]:
    """The `random_state` of an estimator, and of each one within it, that the user has not set."""
    params = estimator.get_params()
    parts = {"": estimator} | {f"{k}__": v for k, v in params.items() if hasattr(v, "get_params")}
    return [
        f"{prefix}random_state"
        for prefix, part in parts.items()
        # CatBoost's `get_params` lists only what was set, so the signature is asked too.
        if "random_state" in {*part.get_params(), *inspect.signature(type(part)).parameters}
        if all(part.get_params().get(name) is None for name in _SEEDS)
    ]


def _made_by(source: Any, params: dict[str, Any]) -> Any:
    """A copy, since the estimator or a part of it may be one object that every call returns."""
    estimator = code.call(source, **params)
    try:
        return copy.deepcopy(estimator)
    except Exception as error:  # whatever its own copying raises
        if code.call(source, **params) is not estimator:
            return estimator
        message = (
            "it returns one estimator, which cannot be copied for each trial. Create it inside"
        )
        raise code.CodeError(message, at=source) from error


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)


class SklearnRegressor:
    def __init__(self, task: Task[Estimator]) -> None:
        self._task = task
        self._source = code.load(task.model.code)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)  # a shuffling splitter with no seed of its own draws from this
        restore_models(self._task.model.code)
        source, params = self._source, copy.deepcopy(self._task.model.params)
        is_instance = hasattr(source, "fit") and not isinstance(source, type)
        estimator = clone(source, safe=False) if is_instance else _made_by(source, params)
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            message = f"it gives a {type(estimator).__name__}, which has no `fit` and `predict`"
            raise code.CodeError(message, at=source)
        if is_instance and params:
            estimator.set_params(**params)
        if hasattr(estimator, "get_params") and (unseeded := _unseeded(estimator)):
            estimator.set_params(**dict.fromkeys(unseeded, seed))
        self._estimator, self._fitter = estimator, fitter(estimator, self._task)
        self.takes_validation, self._fitted = self._fitter.takes_validation, False

    def fit(
        self, x: Array, y: Array, orders: Orders, on_epoch: OnEpoch, validation: HeldOut = None
    ) -> None:
        self._fitter.fit(x, y, validation if validation and len(validation[1]) else None, on_epoch)
        self._fitted = True

    def predict(self, x: Array) -> Array:
        return code.as_vector(self._estimator.predict(x))

    def chosen_params(self) -> dict[str, Any]:
        """Of a search such as `GridSearchCV`, also as a pipeline's last step."""
        steps = getattr(self._estimator, "steps", None)
        found = getattr(steps[-1][1] if steps else self._estimator, "best_params_", {})
        chosen: dict[str, Any] = json.loads(json.dumps(found, default=_plain))
        return chosen

    def prediction_calls(self, x: Array) -> Calls:
        return {"predict": partial(self.predict, x)} | self._fitter.native_call(x)

    def synchronize(self) -> None:
        wait_for_frameworks(self._task.device == "gpu")

    def device(self) -> str:
        """A training that was cut short leaves no estimator to ask."""
        on_gpu = self._task.device == "gpu" and (not self._fitted or self._fitter.used_gpu())
        return "gpu" if on_gpu else "cpu"
