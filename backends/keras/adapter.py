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

from backends.inputs import mapped
from backends.keras.loops import on_tensorflow
from backends.keras.regressor import KerasAdapter
from backends.own_networks import summary
from backends.precision import PRECISION
from backends.protocol import Array, Task, Unsupported

tf.config.experimental.enable_tensor_float_32_execution(PRECISION == "tf32")
if os.environ.get("BENCH_LOOP") == "compiled":
    on_tensorflow.COMPILED = True
    on_tensorflow.allow_wide_vectors()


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

    def _tuned(self, *arguments: Any, **options: Any) -> None:
        try:
            on_tensorflow.train(*arguments, **options)
        except NotImplementedError as error:  # only running it shows that XLA lacks an operation
            raise Unsupported(summary(error)) from error

    def _traced_forward(self) -> Callable[[Any], Any]:
        rows = mapped(
            lambda a: tf.TensorSpec((None, a.shape[1]), a.dtype), self._task.inputs.zeros(1)
        )
        function = tf.function(lambda x: self._model(x, training=False), autograph=False)
        graph = function.get_concrete_function(rows)
        return lambda x: graph(mapped(tf.constant, x)).numpy()

    def _seed(self, seed: int) -> None:
        """Seeding TensorFlow drops its optimised graphs, and only `fit`'s shuffle needs it."""
        if (task := self._task).loop != "stock":
            return
        keras.utils.set_random_seed(seed)
        if not self._model.train_function:  # the set-up is yet to trace them
            return
        rows = task.inputs.zeros(task.n_rows), np.zeros((task.n_rows, *self._row_shape), np.float32)
        once = {"steps_per_epoch": 1, "validation_steps": 1, "verbose": 0}  # which rebuilds them
        validation = rows if self.takes_validation else None
        self._model.fit(*rows, task.model.batch_size, validation_data=validation, **once)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        super().reset(weights, seed)
        if self._gpu and self.device() == "gpu":
            tf.config.experimental.reset_memory_stats("GPU:0")

    def synchronize(self) -> None:
        if self._gpu:
            self._model.trainable_weights[-1].numpy()

    def device(self) -> str:
        return "gpu" if "GPU" in self._model.trainable_weights[0].value.device else "cpu"

    def peak_gpu_mb(self) -> float:
        return float(tf.config.experimental.get_memory_info("GPU:0")["peak"] / 2**20)
