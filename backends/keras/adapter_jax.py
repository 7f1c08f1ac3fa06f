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

from backends.jax.device import JaxDevice  # isort: split

import jax

from backends.keras.loops import on_jax
from backends.keras.regressor import KerasAdapter
from backends.protocol import Array, Task


class KerasJaxRegressor(KerasAdapter, JaxDevice):
    _tuned = staticmethod(on_jax.train)

    def __init__(self, task: Task[Any]) -> None:
        self._mark_peak()
        super().__init__(task)

    def _traced_forward(self) -> Callable[[Array], Any]:
        model = self._model
        if not model.jit_compile:
            return self._eager_forward
        groups = model.trainable_variables, model.non_trainable_variables

        def state() -> list[list[Any]]:
            return [[variable.value for variable in group] for group in groups]

        forward = jax.jit(lambda state, x: model.stateless_call(*state, x, training=False)[0])
        forward.eval_shape(state(), self._task.inputs.zeros(1))
        return lambda x: forward(state(), x)

    def synchronize(self) -> None:
        jax.block_until_ready([weight.value for weight in self._model.trainable_weights])

    def device(self) -> str:
        return str(next(iter(self._model.trainable_weights[0].value.devices())).platform)
