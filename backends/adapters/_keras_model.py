"""A built and compiled Keras model, from a network's description or from the user's code."""

import contextlib
import functools
import random
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import keras
import numpy as np

from backends.adapters._own import built, check_output
from backends.code import CodeError, load
from backends.models import BETA_1, BETA_2, LoopModel, Network
from backends.protocol import Task, Unsupported

_BACK_ENDS = {"tensorflow", "jax", "torch"}


def network(task: Task[Network]) -> Any:
    dense = functools.partial(keras.layers.Dense, kernel_initializer="zeros")
    layers = [keras.Input((task.n_features,))]
    for units in task.model.hidden:
        layers.append(dense(units, task.model.activation))
        layers += [keras.layers.Dropout(task.model.dropout)] if task.model.dropout else []
    return keras.Sequential([*layers, dense(1)])


def own_model(task: Task[Any], seed: int) -> tuple[Any, tuple[int, ...]]:
    """The user's model with this seed's first weights, and the shape of one row's output."""
    try:
        load(task.model.code)  # an import draws on no trial's seed
        with _drawing_from_numpy(seed):
            model = built(task, keras.Model, "keras.Model")
            shape = check_output(task, lambda rows: model(rows, training=False))
    except ModuleNotFoundError as error:
        if error.name not in _BACK_ENDS:
            raise
        raise Unsupported(
            f"the model imports {error.name}, and this is Keras on {keras.backend.backend()}. "
            "To run on every back end, import only keras"
        ) from error
    if not model.trainable_weights:
        raise CodeError("the model has no weights to train", at=load(task.model.code))
    return model, shape


@contextlib.contextmanager
def _drawing_from_numpy(trial_seed: int) -> Iterator[None]:
    """Initialisers draw from their back end's generator, so a seed alone would not give the same
    weights on each. Keras has no public way to change that."""

    def draws(seed: Any) -> np.random.RandomState:
        seed = seed % 2**32 if isinstance(seed, int) else random.getrandbits(32)
        return np.random.RandomState([trial_seed, seed])

    def tensor(values: Any, dtype: Any) -> Any:
        return keras.ops.cast(np.asarray(values, np.float32), dtype or "float32")

    def uniform(
        shape: Any, minval: Any = 0, maxval: Any = 1, dtype: Any = None, seed: Any = None
    ) -> Any:
        return tensor(draws(seed).uniform(minval, maxval, shape), dtype)

    def normal(
        shape: Any,
        mean: Any = 0,
        stddev: Any = 1,
        dtype: Any = None,
        seed: Any = None,
        bound: float = np.inf,
    ) -> Any:
        source = draws(seed)
        values = source.standard_normal(shape)
        while (beyond := np.abs(values) > bound).any():
            values[beyond] = source.standard_normal(beyond.sum())
        return tensor(mean + stddev * values, dtype)

    random.seed(trial_seed)  # which gives each layer its own seed
    np.random.seed(trial_seed)
    generators: dict[str, Any] = {"uniform": uniform, "normal": normal}
    generators["truncated_normal"] = functools.partial(normal, bound=2)
    with (
        patch.multiple("keras.src.initializers.random_initializers.random", **generators),
        patch.object(keras.utils, "set_random_seed"),  # the trial's seed decides
    ):
        yield


def compile_as(model: Any, settings: LoopModel) -> None:
    adam = settings.learning_rate, BETA_1, BETA_2, settings.epsilon
    if settings.optimizer == "sgd":
        optimizer = keras.optimizers.SGD(settings.learning_rate, settings.momentum)
    elif settings.optimizer == "adam":
        optimizer = keras.optimizers.Adam(*adam)
    else:
        optimizer = keras.optimizers.AdamW(adam[0], settings.weight_decay, *adam[1:])
    loss = {"absolute": "mae", "huber": "huber"}.get(settings.loss, "mse")
    model.compile(optimizer, loss, None if settings.loss_scale == 1 else [settings.loss_scale])


def add_decay(model: Any, decay: float) -> None:
    """Keras decouples an optimiser's `weight_decay`, so the decay goes in as an L2 term."""
    term = keras.regularizers.L2(decay / 2)
    for weight in model.trainable_weights:
        own = weight.regularizer
        weight.regularizer = (lambda w, own=own: own(w) + term(w)) if own else term


def switch_off_dropout(model: Any) -> None:
    for layer in model._flatten_layers():
        noise = ["rate", "stddev"] if hasattr(layer, "seed_generator") else []
        for name in ("dropout", "_dropout", "recurrent_dropout", *noise):
            if isinstance(vars(layer).get(name), float):
                setattr(layer, name, 0.0)
