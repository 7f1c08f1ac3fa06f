# /// script
# [tool.bench]
# class = "KerasJaxRegressor"
# imports = ["keras", "jax"]
# trains = ["networks", "keras"]
# loops = ["stock", "tuned"]
# precisions = ["float32", "tf32", "bf16"]
# ///
"""Keras on JAX."""

import os
from collections.abc import Callable
from typing import Any

os.environ["KERAS_BACKEND"] = "jax"

from backends.adapters._jax import JaxDevice  # isort: split

import jax

from backends.adapters._keras import KerasAdapter
from backends.loops.keras_jax import ScanLoop
from backends.protocol import Array, Task


class KerasJaxRegressor(KerasAdapter, JaxDevice):
    def __init__(self, task: Task[Any]) -> None:
        self._mark_peak()
        super().__init__(task)

    def _new_loop(self) -> Any:
        return ScanLoop(self._model, self._task.model.batch_size)

    def _traced_forward(self) -> Callable[[Array], Any]:
        model = self._model
        if not model.jit_compile:
            return self._eager_forward
        groups = model.trainable_variables, model.non_trainable_variables

        def state() -> list[list[Any]]:
            return [[variable.value for variable in group] for group in groups]

        forward = jax.jit(lambda state, x: model.stateless_call(*state, x, training=False)[0])
        forward.eval_shape(state(), jax.ShapeDtypeStruct((1, self._task.n_features), "float32"))
        return lambda x: forward(state(), x)

    def synchronize(self) -> None:
        jax.block_until_ready([weight.value for weight in self._model.trainable_weights])

    def device(self) -> str:
        return str(next(iter(self._model.trainable_weights[0].value.devices())).platform)
