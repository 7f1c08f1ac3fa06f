"""A dense network on Keras and TensorFlow."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from backends.dropout import TABLE_ROWS, mask_shapes, mask_table, n_picks
from backends.flat import flatten, unflatten, weight_shapes
from backends.models import BETA_1, BETA_2, Network
from backends.protocol import Array, Orders, Task

_SMALL_STEP = 2_000_000  # rows × parameters


class KerasDenseLoop:
    """A whole epoch in one graph, with one update of one flat variable per step."""

    def __init__(self, model: Any, task: Task[Network]) -> None:
        self._model, self._network = model, task.model
        self._shapes = weight_shapes(task.model, task.n_features)
        self._flat = keras.Variable(np.zeros(task.model.parameters(task.n_features), np.float32))
        model.optimizer.build([self._flat])
        compiled = task.loop == "compiled" or task.device == "gpu"  # where `fit` uses XLA too
        self._fused = not compiled  # XLA does better with Keras's own operations
        self._epoch = tf.function(self._run_epoch, jit_compile=compiled, autograph=False)
        self._generator = "threefry" if compiled else "philox"  # the quickest of each
        # This executor spends less on each operation, and more on each large tensor.
        small = task.model.batch_size * self._flat.shape[0] < _SMALL_STEP
        lean = small and not compiled
        self._executor = "SINGLE_THREADED_EXECUTOR" if lean else "DEFAULT"

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        self._flat.assign(flatten(weights))
        self._seed = seed

    def _weights(self) -> list[Any]:
        parts = tf.split(self._flat.value, [math.prod(shape) for shape in self._shapes])
        return [tf.reshape(part, shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _masks(self, n_rows: int, seed: Any) -> Iterator[Any]:
        network = self._network
        words = tf.random.stateless_uniform(
            [n_picks(network, n_rows) // 2], seed, None, None, tf.uint32, alg=self._generator
        )
        picks = tf.cast(tf.reshape(tf.bitcast(words, tf.int16), [-1]), tf.int32) & (TABLE_ROWS - 1)
        table = tf.cast(mask_table(network.dropout).astype(np.float32), self._model.compute_dtype)
        scaled = tf.reshape(tf.gather(table, picks), [-1])
        yield from unflatten(scaled, mask_shapes(network, n_rows), tf.reshape)

    def _step(self, x: Any, y: Any, seed: Any) -> Any:
        network, weights, masks = self._network, self._weights(), self._masks(x.shape[0], seed)
        with tf.GradientTape() as tape:
            tape.watch(weights)
            with keras.StatelessScope(list(zip(self._model.weights, weights, strict=True))):
                for layer in self._model.layers:
                    x = x * next(masks) if isinstance(layer, keras.layers.Dropout) else layer(x)
            assert x.dtype == self._model.compute_dtype
            x = tf.cast(x, y.dtype)
            errors = tf.abs(x - y) if network.loss == "absolute" else tf.square(x - y)
            loss = tf.reduce_mean(errors) * network.loss_scale
        gradient = tf.concat([tf.reshape(g, [-1]) for g in tape.gradient(loss, weights)], 0)
        if network.weight_decay:
            gradient += network.weight_decay * self._flat.value
        self._update(gradient)
        return loss * x.shape[0]

    def _update(self, gradient: Any) -> None:
        """TensorFlow's fused kernels, on the optimiser's state. Keras takes twenty operations."""
        network, optimizer = self._network, self._model.optimizer
        moments = [variable.value.handle for variable in optimizer.variables if variable.ndim]
        shared = {"var": self._flat.value.handle, "lr": network.learning_rate, "grad": gradient}
        if self._fused and network.optimizer == "adam":
            count = tf.cast(optimizer.variables[0].value.assign_add(1), tf.float32)
            shared |= {"beta1_power": BETA_1**count, "beta2_power": BETA_2**count}
            shared |= {"beta1": BETA_1, "beta2": BETA_2, "epsilon": network.epsilon}
            tf.raw_ops.ResourceApplyAdam(m=moments[0], v=moments[1], **shared)
        elif self._fused and network.momentum:
            shared |= {"accum": moments[0], "momentum": network.momentum}
            tf.raw_ops.ResourceApplyKerasMomentum(**shared)
        else:
            self._model.optimizer.apply([gradient], [self._flat])

    def _run_epoch(self, x: Any, y: Any, order: Any, seed: Any) -> Any:
        size = self._network.batch_size
        n_whole, n_last = divmod(x.shape[0], size)
        batches = tf.reshape(order[: n_whole * size], (n_whole, size))

        def step(i: Any, rows: Any) -> Any:
            return self._step(tf.gather(x, rows), tf.gather(y, rows), tf.stack([seed, i]))

        total = tf.constant(0.0)
        if n_whole:
            _, total = tf.while_loop(
                lambda i, total: i < n_whole,
                lambda i, total: (i + 1, total + step(i, batches[i])),
                (0, total),
                parallel_iterations=1,
            )
        if n_last:
            total += step(n_whole, order[-n_last:])
        for variable, weight in zip(self._model.weights, self._weights(), strict=True):
            variable.assign(weight)
        return total / x.shape[0]

    def epochs(self, x: Array, y: Array, orders: Orders) -> Iterator[dict[str, float]]:
        inputs, targets = tf.identity(x), tf.identity(y)
        for epoch, order in enumerate(orders):
            seed = np.array((self._seed * 1_000_003 + epoch) % 2**31, np.int32)
            order = order.astype(np.int64)  # TensorFlow keeps int32 off the GPU
            with tf.experimental.function_executor_type(self._executor):
                loss = self._epoch(inputs, targets, order, seed)
            yield {"loss": float(loss)}
