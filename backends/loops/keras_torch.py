"""Trains a compiled Keras model on PyTorch, replaying a step's operations without Keras's Python.

It records the model's own `train_step`, so the loss, optimiser and metrics are the compiled ones.
A step that branches on its data, or changes a layer's attributes, runs as it is. Other Python in a
layer runs only once, as on Keras's other back ends; `run_eagerly=True` keeps it running.
Given up: `fit`'s callbacks, validation, sample weights and progress bar. `x` and `y` are one array
each, and must fit on the device.
"""

import os
import pickle
import random
from collections.abc import Iterable, Iterator
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "torch")  # Keras reads it when it is first imported

import keras
import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import make_fx


def train(
    model: Any, x: Any, y: Any, *, epochs: int, batch_size: int, seed: int = 0
) -> list[dict[str, float]]:
    """Returns each epoch's loss and metrics. `seed` decides the order of the rows."""
    shuffler = np.random.RandomState([seed, 2])
    orders = (shuffler.permutation(len(x)) for _ in range(epochs))
    return list(ReplayLoop(model, batch_size).epochs(x, y, orders))


class ReplayLoop:
    """Keep one to train again without recording again."""

    def __init__(self, model: Any, batch_size: int) -> None:
        if keras.backend.backend() != "torch":
            raise RuntimeError("Set KERAS_BACKEND=torch before Keras is first imported.")
        if type(model).fit is not keras.Model.fit:
            raise NotImplementedError("a model that has its own `fit` needs `fit`")
        self._model, self._batch_size = model, batch_size
        self._steps: dict[int, Any] = {}  # by the number of rows

    def epochs(self, x: Any, y: Any, orders: Iterable[Any]) -> Iterator[dict[str, float]]:
        """Trains one epoch for each order of the rows."""
        model = self._model
        x, y = (keras.ops.convert_to_tensor(np.asarray(array, np.float32)) for array in (x, y))
        if not self._steps:  # creates what the first step would, which must not be replayed
            model.eval()
            with torch.no_grad():
                model.compute_metrics(x[:2], y[:2], model(x[:2], training=False))
            if not model.optimizer.built:
                model.optimizer.build(model.trainable_variables)
        for order in orders:
            model.train()  # for PyTorch's own modules among the layers
            model.reset_metrics()
            for rows in torch.as_tensor(order, device=x.device).split(self._batch_size):
                batch = x.index_select(0, rows), y.index_select(0, rows)
                if len(rows) not in self._steps:
                    self._steps[len(rows)] = self._record(batch) or model.train_step
                logs = self._steps[len(rows)](batch)
            model.eval()
            yield {name: torch.as_tensor(value).tolist() for name, value in logs.items()}
        model.optimizer.finalize_variable_values(model.trainable_weights)

    def _record(self, batch: tuple[Any, Any]) -> Any:
        """The step as PyTorch's operations alone, or None where replaying them would differ."""
        model = self._model
        if model.run_eagerly:
            return None
        attributes = [(vars(layer), dict(vars(layer))) for layer in model.modules()]
        generators = _generators()

        def step(batch: tuple[Any, Any]) -> Any:
            logs = model.train_step(batch)
            # Plain numbers, as the oldest releases of Keras return, would be replayed unchanged.
            assert all(map(torch.is_tensor, logs.values()))
            return logs

        try:  # Fake tensors have no values, so whatever depends on values fails, and none changes.
            graph = make_fx(
                step,
                tracing_mode="fake",
                _allow_non_fake_inputs=True,
            )(batch)
        except Exception:
            graph = None
        model.zero_grad()
        repeats = generators == _generators()
        for now, before in attributes:
            repeats &= now.keys() == before.keys() and all(now[k] is before[k] for k in before)
            now.update(before)
        return torch.no_grad()(graph.forward) if graph and repeats else None


def _generators() -> object:
    return random.getstate(), pickle.dumps(np.random.get_state())
