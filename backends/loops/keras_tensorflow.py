"""Trains a compiled Keras model on TensorFlow, with a whole epoch in one graph.

It runs the model's own `train_step`, so the loss, optimiser and metrics are the compiled ones.
Given up: `fit`'s callbacks, validation, sample weights and progress bar. `x` and `y` are one array
each, and must fit on the device.
"""

import contextlib
import inspect
import math
import os
from collections.abc import Iterable, Iterator
from typing import Any
from unittest.mock import patch

os.environ.setdefault("KERAS_BACKEND", "tensorflow")  # Keras reads it when it is first imported

import keras
import numpy as np
import tensorflow as tf

COMPILED = False  # whether XLA compiles the graph


def train(
    model: Any, x: Any, y: Any, *, epochs: int, batch_size: int, seed: int = 0
) -> list[dict[str, float]]:
    """Returns each epoch's loss and metrics. `seed` decides the order of the rows."""
    shuffler = np.random.RandomState([seed, 2])
    orders = (shuffler.permutation(len(x)) for _ in range(epochs))
    return list(GraphLoop(model, batch_size).epochs(x, y, orders))


def allow_wide_vectors() -> None:
    """XLA keeps to 256 bits even where the processor has more. It reads this when first used."""
    flags = os.environ.get("XLA_FLAGS", "")
    known = [int(part) for part in tf.__version__.split(".")[:2]] >= [2, 18]
    if known and "vector_width" not in flags:
        os.environ["XLA_FLAGS"] = f"--xla_cpu_prefer_vector_width=512 {flags}"


if COMPILED:
    allow_wide_vectors()


class GraphLoop:
    """Keep one to train again without tracing again."""

    def __init__(self, model: Any, batch_size: int, compiled: bool = COMPILED) -> None:
        if keras.backend.backend() != "tensorflow":
            raise RuntimeError("Set KERAS_BACKEND=tensorflow before Keras is first imported.")
        if model.run_eagerly or type(model).fit is not keras.Model.fit:
            raise NotImplementedError("a model that runs eagerly or has its own `fit` needs `fit`")
        self._model, self._batch_size = model, batch_size
        self._compiled = compiled or model.jit_compile  # on a GPU, `fit` uses XLA too
        self._epoch = tf.function(self._run_epoch, jit_compile=self._compiled, autograph=False)
        self._joint: JointUpdate | None = None

    def epochs(self, x: Any, y: Any, orders: Iterable[Any]) -> Iterator[dict[str, float]]:
        """Trains one epoch for each order of the rows."""
        model = self._model
        x, y = (tf.identity(np.asarray(array, np.float32)) for array in (x, y))
        if not model.built:
            model(x[:1])
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        if self._joint is None and JointUpdate.suits(model):
            self._joint = JointUpdate(model)
        # This executor spends less on each operation, and more on each large tensor.
        small = self._batch_size * model.count_params() < 2_000_000
        lean = small and not self._compiled and "CPU" in x.device
        executor = "SINGLE_THREADED_EXECUTOR" if lean else "DEFAULT"
        for order in orders:
            try:
                with tf.experimental.function_executor_type(executor):
                    logs = self._epoch(x, y, order.astype(np.int64))  # int32 stays off the GPU
            except tf.errors.InvalidArgumentError as error:
                if not self._compiled:
                    raise
                raise NotImplementedError(f"XLA cannot compile it: {error.message}") from error
            yield {name: value.numpy().tolist() for name, value in logs.items()}
        model.optimizer.finalize_variable_values(model.trainable_weights)

    def _run_epoch(self, x: Any, y: Any, order: Any) -> Any:
        size = self._batch_size
        n_before_last = (x.shape[0] - 1) // size
        batches = tf.reshape(order[: n_before_last * size], (n_before_last, size))

        def step(rows: Any) -> Any:
            return self._model.train_step((tf.gather(x, rows), tf.gather(y, rows)))

        def body(i: Any) -> Any:
            step(batches[i])
            return [i + 1]

        self._model.reset_metrics()
        with self._joint.installed() if self._joint else contextlib.nullcontext():
            if n_before_last:
                tf.while_loop(lambda i: i < n_before_last, body, [0], parallel_iterations=1)
            return step(order[n_before_last * size :])


class JointUpdate:
    """Updates all weights as one vector, which saves some twenty operations for each of them."""

    @staticmethod
    def suits(model: Any) -> bool:
        """Whether the optimiser treats every number alike, and copying them costs little."""
        optimizer, known = model.optimizer, keras.optimizers
        return (
            type(model).train_step is keras.Model.train_step
            and type(optimizer) in (known.SGD, known.Adam, known.AdamW)
            and not (optimizer.clipnorm or optimizer.use_ema or getattr(optimizer, "amsgrad", 0))
            and not getattr(optimizer, "gradient_accumulation_steps", None)
            and not hasattr(optimizer, "_exclude_from_weight_decay")
            and {(v.dtype, v.constraint) for v in model.trainable_weights} == {("float32", None)}
            and model.count_params() < 100_000
        )

    def __init__(self, model: Any) -> None:
        own = self._own = model.optimizer
        self._weights = model.trainable_weights
        self._vector = keras.Variable(_join(self._weights))
        names = inspect.signature(type(own)).parameters
        settings = {name: getattr(own, name) for name in names if hasattr(own, name)}
        self._twin = type(own)(**settings | {"learning_rate": lambda *_: own.learning_rate})
        self._twin.build([self._vector])
        # Each optimiser lists its count first and its moments last, weight by weight.
        joint = self._twin.variables[1:]
        apart = own.variables[-len(joint) * len(self._weights) :]
        self._moments = [(moment, apart[i :: len(joint)]) for i, moment in enumerate(joint)]

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """While a graph is traced, stands in for the model's optimiser and borrows its state."""
        self._used = False
        self._twin.iterations.assign(self._own.iterations)
        for joint, apart in self._moments:
            joint.assign(_join(apart))
        with patch.object(self._own, "apply_gradients", self._apply):
            yield
        for joint, apart in self._moments if self._used else []:
            _spread(joint, apart)

    def _apply(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        gradients = [gradient for gradient, _ in pairs]
        self._used = all(isinstance(gradient, tf.Tensor) for gradient in gradients)
        if not self._used:  # a missing or sparse gradient has rules of its own
            self._own.apply(gradients, self._weights)
            return
        self._vector.assign(_join(self._weights))
        self._twin.apply([_join(gradients)], [self._vector])
        self._own.iterations.assign_add(1)
        _spread(self._vector, self._weights)


def _join(tensors: list[Any]) -> Any:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)


def _spread(vector: Any, variables: list[Any]) -> None:
    parts = tf.split(vector, [math.prod(variable.shape) for variable in variables])
    for variable, part in zip(variables, parts, strict=True):
        variable.assign(tf.reshape(part, variable.shape))
