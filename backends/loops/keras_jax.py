"""Trains a compiled Keras model on JAX, with a whole epoch under `lax.scan`.

It runs the model's own `train_step`, so the loss, optimiser and metrics are the compiled ones.
Given up: `fit`'s callbacks, validation, sample weights and progress bar. `x` and `y` are one array
each, and must fit on the device.
"""

import os
from collections.abc import Iterable, Iterator
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "jax")  # Keras reads it when it is first imported

import jax
import keras
import numpy as np


def train(
    model: Any, x: Any, y: Any, *, epochs: int, batch_size: int, seed: int = 0
) -> list[dict[str, float]]:
    """Returns each epoch's loss and metrics. `seed` decides the order of the rows."""
    shuffler = np.random.RandomState([seed, 2])
    orders = (shuffler.permutation(len(x)) for _ in range(epochs))
    return list(ScanLoop(model, batch_size).epochs(x, y, orders))


class ScanLoop:
    """Keep one to train again without compiling again."""

    def __init__(self, model: Any, batch_size: int) -> None:
        if keras.backend.backend() != "jax":
            raise RuntimeError("Set KERAS_BACKEND=jax before Keras is first imported.")
        if not model.jit_compile or type(model).fit is not keras.Model.fit:
            raise NotImplementedError("a model that runs eagerly or has its own `fit` needs `fit`")
        self._model, self._batch_size = model, batch_size
        # XLA keeps to 256 bits even where the processor has more.
        options = {"xla_cpu_prefer_vector_width": 512} if jax.default_backend() == "cpu" else None
        self._epoch = jax.jit(self._run_epoch, compiler_options=options)

    def epochs(self, x: Any, y: Any, orders: Iterable[Any]) -> Iterator[dict[str, float]]:
        """Trains one epoch for each order of the rows."""
        model = self._model
        x, y = (np.asarray(array, np.float32) for array in (x, y))
        if not model.built:
            model(x[:1])
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        model.compute_metrics(x[:1], y[:1], y[:1])  # builds them
        model.reset_metrics()
        if hasattr(model, "_record_training_state_sharding_spec"):  # older releases need it
            model._record_training_state_sharding_spec()
        metrics = [variable.value for variable in model.metrics_variables]
        groups = model.trainable_variables, model.non_trainable_variables, model.optimizer.variables
        state = [[variable.value for variable in group] for group in groups]
        x, y = jax.device_put((x, y))
        for order in orders:
            logs, (*state, _) = self._epoch((*state, metrics), x, y, order)
            for group, values in zip(groups, state, strict=True):
                for variable, value in zip(group, values, strict=True):
                    variable.assign(value)
            yield {name: value.tolist() for name, value in logs.items()}
        model.optimizer.finalize_variable_values(model.trainable_weights)

    def _run_epoch(self, state: Any, x: Any, y: Any, order: Any) -> Any:
        def step(state: Any, rows: Any) -> Any:
            logs, state = self._model.train_step(state, (x[rows], y[rows]))
            return tuple(map(list, state)), logs

        n_whole = len(order) // self._batch_size * self._batch_size
        if n_whole:
            state, logs = jax.lax.scan(step, state, order[:n_whole].reshape(-1, self._batch_size))
            logs = jax.tree.map(lambda values: values[-1], logs)
        if n_whole < len(order):
            state, logs = step(state, order[n_whole:])
        return logs, state
