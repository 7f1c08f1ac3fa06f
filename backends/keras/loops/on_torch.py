"""`train(model, x, y, ...)` replaces `model.fit(x, y, ...)` on PyTorch, without Keras's Python.

It records the operations of the model's own `train_step`, and replays them. A step that branches on
its data, or changes a layer's settings, runs as it is. Other Python in a layer runs only while
recording, as on Keras's other back ends. The data must fit on the device. What it cannot honour,
such as a callback for each batch, goes to `fit` itself, with a line that says why.
"""

import os
from types import FunctionType
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "torch")  # Keras reads it when it is first imported

import keras
import torch

from backends.keras.loops.epochs import Logs, Pass, build_eagerly, training_with
from backends.torch.loops.recording import Recording
from backends.torch.loops.replay import Replays, batches_of


def _settings(model: Any) -> Any:
    """Of all that a step may read, since Keras's objects also hold its own bookkeeping."""
    parts = [*model.modules(), model.optimizer, model.loss]
    values = (
        v for part in parts for k, v in getattr(part, "__dict__", {}).items() if k != "_kept_passes"
    )
    found = [repr(value) for value in values if isinstance(value, int | float | str | FunctionType)]
    return found, [weight.value for weight in model.weights]


def _make_pass(model: Any, data: Any, size: int, training: bool) -> Pass:
    if keras.backend.backend() != "torch":
        raise NotImplementedError("Keras was imported with another back end than PyTorch")
    model.eval()
    with torch.no_grad():
        build_eagerly(model, data)
    replays, names = Replays(), list[str]()
    structure = keras.tree.map_structure(lambda array: 0, data)

    def step(*batch: Any) -> list[Any]:
        with torch.set_grad_enabled(training):
            logs = (model.train_step if training else model.test_step)(
                keras.tree.pack_sequence_as(structure, batch)
            )
        names[:] = logs
        return list(logs.values())

    def one_pass(data: Any, order: Any) -> Logs:
        model.train(training)  # for PyTorch's own modules among the layers
        model.reset_metrics()
        with replays.watching(lambda: _settings(model)):
            for batch in batches_of(keras.tree.flatten(data), order, size):
                if names:
                    values = replays.run(step, batch)
                else:
                    with Recording():  # so that it draws dropout's masks as later steps do
                        values = step(*batch)
        model.eval()
        return {name: torch.as_tensor(v).tolist() for name, v in zip(names, values, strict=True)}

    return one_pass


train = training_with(_make_pass)
