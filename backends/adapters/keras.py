# /// script
# [tool.bench]
# class = "KerasRegressor"
# imports = ["keras", "tensorflow"]
# loops = ["stock", "tuned", "compiled"]
# gpu = { tensorflow-cpu = "tensorflow[and-cuda]=={version}" }
# ///
"""Keras on TensorFlow."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"  # other workers share the GPU

import keras
import numpy as np
import tensorflow as tf

from backends.dropout import mask_shapes, threshold
from backends.flat import flatten, unflatten, weight_shapes
from backends.models import BETA_1, BETA_2, Network
from backends.protocol import Array, OnEpoch, Task

tf.config.experimental.enable_tensor_float_32_execution(False)

_SMALL_STEP = 2_000_000  # rows × parameters


class KerasRegressor:
    epsilon_before_correction = True

    def __init__(self, task: Task[Network]) -> None:
        keras.utils.clear_session(free_memory=False)
        network, self._gpu = task.model, task.device == "gpu"
        # Keras decouples an optimiser's `weight_decay`, so the decay goes in as an L2 term.
        decay = keras.regularizers.L2(network.weight_decay / 2) if network.weight_decay else None
        dense: dict[str, Any] = {"kernel_initializer": "zeros", "dtype": "float32"}
        dense |= {"kernel_regularizer": decay, "bias_regularizer": decay}
        layers = [keras.Input((task.n_features,))]
        for units in network.hidden:
            layers.append(keras.layers.Dense(units, network.activation, **dense))
            layers += [keras.layers.Dropout(network.dropout)] if network.dropout else []
        self._model = keras.Sequential([*layers, keras.layers.Dense(1, **dense)])
        self._loop = (_Stock if task.loop == "stock" else _Tuned)(self._model, task)
        # The learning rate is among these variables, so resetting cannot just zero them.
        self._fresh = [variable.numpy() for variable in self._loop.optimizer.variables]
        rows = tf.TensorSpec((None, task.n_features), tf.float32)
        self._predict = tf.function(self._model, autograph=False).get_concrete_function(rows)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        self._loop.reset(weights, seed)
        self._model.set_weights(weights)
        self._loop.optimizer.set_weights(self._fresh)
        if self._gpu and self.device() == "gpu":
            tf.config.experimental.reset_memory_stats("GPU:0")

    def fit(self, x: Array, y: Array, orders: Array, on_epoch: OnEpoch) -> None:
        self._loop.fit(x, y[:, None], orders, on_epoch)

    def predict(self, x: Array) -> Array:
        predicted: Array = self._predict(tf.constant(x)).numpy()
        return predicted[:, 0]

    def synchronize(self) -> None:
        if self._gpu:
            self._model.weights[-1].numpy()

    def device(self) -> str:
        return "gpu" if "GPU" in self._model.weights[0].value.device else "cpu"

    def peak_gpu_mb(self) -> float:
        return float(tf.config.experimental.get_memory_info("GPU:0")["peak"] / 2**20)


def _optimizer(network: Network) -> Any:
    if network.optimizer == "adam":
        return keras.optimizers.Adam(network.learning_rate, BETA_1, BETA_2, network.epsilon)
    return keras.optimizers.SGD(network.learning_rate, network.momentum)


class _Stock:
    """The quickstart's `compile` and `fit`."""

    def __init__(self, model: Any, task: Task[Network]) -> None:
        self._model, self._task, self.optimizer = model, task, _optimizer(task.model)
        self.optimizer.build(model.trainable_variables)
        loss = "mae" if task.model.loss == "absolute" else "mse"
        half = 0.5 if task.model.loss == "half-squared" else None
        model.compile(self.optimizer, loss, loss_weights=half)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        # Seeding the shuffle drops TensorFlow's optimised graphs; one step rebuilds them.
        keras.utils.set_random_seed(seed)
        task = self._task
        x, y = (np.zeros((task.n_rows, n), np.float32) for n in (task.n_features, 1))
        self._model.fit(x, y, task.model.batch_size, steps_per_epoch=1, verbose=0)
        for i, layer in enumerate(self._model.layers):
            if isinstance(layer, keras.layers.Dropout):
                layer.seed_generator.state.assign([np.random.randint(2**31), i])

    def fit(self, x: Array, y: Array, orders: Array, on_epoch: OnEpoch) -> None:
        def report(epoch: int, logs: dict[str, float]) -> None:
            on_epoch(logs["loss"] - float(sum(self._model.losses)))  # less the L2 term

        self._model.fit(
            x,
            y,
            batch_size=self._task.model.batch_size,
            epochs=len(orders),
            shuffle=self._task.shuffle,
            callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=report)],
            verbose=0,
        )


class _Tuned:
    """A whole epoch in one graph, with one update of one flat variable per step."""

    def __init__(self, model: Any, task: Task[Network]) -> None:
        self._model, self._network = model, task.model
        self._shapes = weight_shapes(task.model, task.n_features)
        self._flat = keras.Variable(np.zeros(task.model.parameters(task.n_features), np.float32))
        self.optimizer = _optimizer(task.model)
        self.optimizer.build([self._flat])
        compiled = task.loop == "compiled"
        self._epoch = tf.function(self._run_epoch, jit_compile=compiled, autograph=False)
        self._generator = "threefry" if compiled else "philox"  # the quickest of each
        # This executor spends less on each operation, and more on each large tensor.
        small = task.model.batch_size * self._flat.shape[0] < _SMALL_STEP
        lean = small and not compiled and task.device == "cpu"
        self._executor = "SINGLE_THREADED_EXECUTOR" if lean else "DEFAULT"

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        self._flat.assign(flatten(weights))
        self._seed = seed

    def _weights(self) -> list[Any]:
        parts = tf.split(self._flat.value, [math.prod(shape) for shape in self._shapes])
        return [tf.reshape(part, shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _masks(self, n_rows: int, seed: Any) -> Iterator[Any]:
        network = self._network
        n_words = -(-n_rows * sum(network.hidden) // 2)
        words = tf.random.stateless_uniform(
            [n_words], seed, None, None, tf.uint32, alg=self._generator
        )
        kept = tf.reshape(tf.bitcast(words, tf.int16), [-1]) >= threshold(network)
        scaled = tf.cast(kept, tf.float32) * (1 / (1 - network.dropout))
        yield from unflatten(scaled, mask_shapes(network, n_rows), tf.reshape)

    def _step(self, x: Any, y: Any, seed: Any) -> Any:
        network, weights, masks = self._network, self._weights(), self._masks(x.shape[0], seed)
        with tf.GradientTape() as tape:
            tape.watch(weights)
            remaining = iter(weights)
            for layer in self._model.layers:
                if isinstance(layer, keras.layers.Dropout):
                    x *= next(masks)
                else:
                    x, _ = layer.stateless_call([next(remaining), next(remaining)], [], x)
            errors = tf.abs(x - y) if network.loss == "absolute" else tf.square(x - y)
            loss = tf.reduce_mean(errors) * (0.5 if network.loss == "half-squared" else 1.0)
        gradient = tf.concat([tf.reshape(g, [-1]) for g in tape.gradient(loss, weights)], 0)
        if network.weight_decay:
            gradient += network.weight_decay * self._flat.value
        self.optimizer.apply([gradient], [self._flat])
        return loss * x.shape[0]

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

    def fit(self, x: Array, y: Array, orders: Array, on_epoch: OnEpoch) -> None:
        inputs, targets = tf.identity(x), tf.identity(y)
        for epoch, order in enumerate(orders):
            seed = np.array((self._seed * 1_000_003 + epoch) % 2**31, np.int32)
            order = order.astype(np.int64)  # TensorFlow keeps int32 off the GPU
            with tf.experimental.function_executor_type(self._executor):
                loss = self._epoch(inputs, targets, order, seed)
            on_epoch(float(loss))
