# /// script
# [tool.bench]
# class = "FunctionRegressor"
# trains = "functions"
# loops = ["stock"]
# ///
"""The user's own training function, in whatever framework it imports."""

import contextlib
import copy
import inspect
import random
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backends import code
from backends.fresh import restore_models
from backends.models import TrainFunction
from backends.pending import wait_for_frameworks
from backends.protocol import Array, OnEpoch, Orders, Task, Unsupported


class FunctionRegressor:
    def __init__(self, task: Task[TrainFunction]) -> None:
        self._task, self._fit = task, code.load(task.model.code)
        self._named = set(inspect.signature(self._fit).parameters if callable(self._fit) else ())
        self._last_model: Callable[[], object] = lambda: None
        self.takes_validation = "X_val" in self._named
        if task.device == "gpu" and "device" not in self._named:
            raise Unsupported("the function has no `device` argument, so it cannot be given a GPU")

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        """Seeds each generator that the function may use without being handed the seed."""
        self._seed = seed
        self._predict: Any = None
        self._params = copy.deepcopy(self._task.model.params)
        restore_models(self._task.model.code)
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)
        if keras := sys.modules.get("keras"):
            keras.utils.set_random_seed(seed)

    def fit(
        self,
        x: Array,
        y: Array,
        orders: Orders,
        on_epoch: OnEpoch,
        validation: tuple[Any, Any] = (None, None),
    ) -> None:
        offered = {"X_val": validation[0], "y_val": validation[1], "on_epoch": on_epoch}
        offered |= {"seed": self._seed, "device": "cuda" if self._task.device == "gpu" else "cpu"}
        keywords = {name: value for name, value in offered.items() if name in self._named}
        trained = code.call(self._fit, x, y, **keywords | self._params)
        self._predict = getattr(trained, "predict", trained)
        if not callable(self._predict):
            message = f"it returned {trained!r:.40}, not a callable or an object with `predict`"
            raise code.CodeError(message, at=self._fit)
        model = getattr(self._predict, "__self__", self._predict)
        if model is self._last_model() and not inspect.isfunction(model):
            raise code.CodeError(
                "it returned the same model as before, so each seed would go on from the last. "
                "Create the model inside it",
                at=self._fit,
            )
        with contextlib.suppress(TypeError):  # not everything can be referred to weakly
            self._last_model = weakref.ref(model)

    def predict(self, x: Array) -> Array:
        torch = sys.modules.get("torch")
        if not (torch and isinstance(module := self._predict, torch.nn.Module)):
            return code.as_vector(self._predict(x))
        weight = next(module.parameters())
        with torch.inference_mode():
            rows = torch.as_tensor(np.asarray(x), dtype=weight.dtype, device=weight.device)
            return code.as_vector(module.eval()(rows))

    def synchronize(self) -> None:
        wait_for_frameworks(self._task.device == "gpu")

    def device(self) -> str:
        """On a GPU this is the function's own promise: only it knows where its weights are."""
        return self._task.device
