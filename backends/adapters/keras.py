# /// script
# [tool.bench]
# class = "KerasRegressor"
# imports = ["keras", "tensorflow"]
# trains = ["networks", "keras"]
# loops = ["stock", "tuned", "compiled"]
# precisions = ["float32", "tf32", "bf16"]
# ///
"""Keras on TensorFlow."""

import os
from collections.abc import Callable, Sequence
from typing import Any

os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import numpy as np
import tensorflow as tf

from backends.adapters._keras import KerasAdapter
from backends.dense.keras import KerasDenseLoop
from backends.loops.keras_tensorflow import GraphLoop, allow_wide_vectors
from backends.precision import PRECISION
from backends.protocol import Array, Task

tf.config.experimental.enable_tensor_float_32_execution(PRECISION == "tf32")
if os.environ.get("BENCH_LOOP") == "compiled":
    allow_wide_vectors()


class KerasRegressor(KerasAdapter):
    @staticmethod
    def is_cpu_build() -> bool:
        return not tf.test.is_built_with_cuda()

    def __init__(self, task: Task[Any]) -> None:
        super().__init__(task)
        if task.dense_gradients:
            apply = self._model.optimizer.apply
            self._model.optimizer.apply = lambda gradients, weights: apply(
                [g if g is None else tf.convert_to_tensor(g) for g in gradients], weights
            )

    def _new_loop(self) -> Any:
        task = self._task
        if not self._dense:
            return GraphLoop(self._model, task.model.batch_size, task.loop == "compiled")
        self._decay = 0.0  # this loop adds it to the gradient, and not to the loss
        return KerasDenseLoop(self._model, task)

    def _traced_forward(self) -> Callable[[Array], Any]:
        rows = tf.TensorSpec((None, self._task.n_features), tf.float32)
        function = tf.function(lambda x: self._model(x, training=False), autograph=False)
        graph = function.get_concrete_function(rows)
        return lambda x: graph(tf.constant(x)).numpy()

    def _seed(self, seed: int) -> None:
        """Seeding TensorFlow drops its optimised graphs, and only `fit`'s shuffle needs it."""
        if self._loop:
            return
        keras.utils.set_random_seed(seed)
        task = self._task
        shapes = (task.n_features,), self._row_shape
        x, y = (np.zeros((task.n_rows, *shape), np.float32) for shape in shapes)
        self._model.fit(x, y, task.model.batch_size, steps_per_epoch=1, verbose=0)  # rebuilds them

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        super().reset(weights, seed)
        if isinstance(self._loop, KerasDenseLoop):
            self._loop.reset(weights, seed)
        if self._gpu and self.device() == "gpu":
            tf.config.experimental.reset_memory_stats("GPU:0")

    def synchronize(self) -> None:
        if self._gpu:
            self._model.trainable_weights[-1].numpy()

    def device(self) -> str:
        return "gpu" if "GPU" in self._model.trainable_weights[0].value.device else "cpu"

    def peak_gpu_mb(self) -> float:
        return float(tf.config.experimental.get_memory_info("GPU:0")["peak"] / 2**20)
