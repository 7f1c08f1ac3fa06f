"""The user's own Keras model and callbacks."""

import contextlib
import functools
import random
import sys
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from backends.code import CodeError, call, load
from backends.inputs import mapped
from backends.own_networks import built, check_output, replaced, require_reached
from backends.protocol import Task, Unsupported

_BACK_ENDS = {"tensorflow", "jax", "torch"}


def as_tensors(x: Any) -> Any:
    return mapped(keras.ops.convert_to_tensor, x)


def _output(model: Any, rows: Any) -> Any:
    """A graph of layers knows its shapes. Running it on JAX would compile each operation."""
    if model.built and getattr(model, "outputs", None):
        return model(mapped(lambda array: keras.KerasTensor(array.shape, array.dtype.name), rows))
    return model(as_tensors(rows), training=False)


def own_model(task: Task[Any], seed: int, *, alike: bool) -> tuple[Any, tuple[int, ...]]:
    """The user's model, and the shape of one row's output. With `alike`, the seed gives it the same
    first weights on every back end. Otherwise it takes as long to build as in its user's script."""
    try:
        load(task.model.code)  # an import draws on no trial's seed
        random.seed(seed)  # which gives each layer its own seed
        np.random.seed(seed)
        with (
            replaced(keras.utils, set_random_seed=lambda seed: None),  # the trial's seed decides
            _drawing_from_numpy(seed) if alike else contextlib.nullcontext(),
        ):
            model = built(task, keras.Model, "keras.Model")
            shape = check_output(task, functools.partial(_output, model))
    except ModuleNotFoundError as error:
        if error.name not in _BACK_ENDS:
            raise
        raise Unsupported(
            f"the model imports {error.name}, and this is Keras on {keras.backend.backend()}. "
            "To run on every back end, import only keras"
        ) from error
    if model.compiled:
        require_reached(task, load(task.model.code))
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

    generators: dict[str, Any] = {"uniform": uniform, "normal": normal}
    generators["truncated_normal"] = functools.partial(normal, bound=2)
    with replaced(sys.modules["keras.src.initializers.random_initializers"].random, **generators):
        yield


def own_callbacks(source: str) -> list[Any]:
    found = call(load(source))
    is_list = isinstance(found, list | tuple)
    if not (is_list and all(isinstance(each, keras.callbacks.Callback) for each in found)):
        raise CodeError(f"it gives {found!r:.60}, not a list of callbacks", at=load(source))
    return list(found)


def switch_off_dropout(model: Any) -> None:
    for layer in model._flatten_layers():
        noise = ["rate", "stddev"] if hasattr(layer, "seed_generator") else []
        for name in ("dropout", "_dropout", "recurrent_dropout", *noise):
            if isinstance(vars(layer).get(name), float):
                setattr(layer, name, 0.0)
