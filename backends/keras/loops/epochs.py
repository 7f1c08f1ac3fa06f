"""What `fit` does around its steps: the data, the callbacks, validation and the history."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keras
import numpy as np

Logs = dict[str, Any]
Pass = Callable[[Any, Any], Logs]  # takes the data, and the order of its rows
MakePass = Callable[[Any, Any, int, bool], Pass]  # model, data, batch size, whether to train

_BATCH_HOOKS = [f"on_{p}batch_{end}" for p in ("", "train_", "test_") for end in ("begin", "end")]


def report_fallback(reason: str) -> None:
    print(f"Training with model.fit, since {reason}.", file=sys.stderr)


def _has_batch_hook(callback: Any) -> bool:
    saving = keras.callbacks.ModelCheckpoint
    idle = saving if getattr(callback, "save_freq", None) == "epoch" else keras.callbacks.Callback
    hooks = ((name, getattr(getattr(callback, name), "__func__", None)) for name in _BATCH_HOOKS)
    return any(hook is not getattr(idle, name) for name, hook in hooks)


def _require_plain(model: Any, callbacks: Any, shuffle: Any, options: Logs) -> None:
    own = ("fit", "evaluate", "make_train_function", "make_test_function")
    hooked = (c for c in keras.tree.flatten(callbacks or []) if _has_batch_hook(c))
    reasons = [
        *(f"`{name}` is given" for name, value in options.items() if value is not None),
        *(f"{type(callback).__name__} is called for each batch" for callback in hooked),
        *(
            f"the model has its own `{n}`"
            for n in own
            if getattr(type(model), n) is not getattr(keras.Model, n)
        ),
    ]
    if model.run_eagerly:
        reasons.append("the model runs eagerly")
    if isinstance(shuffle, str):
        reasons.append("it shuffles within batches")
    if getattr(keras.distribution, "distribution", lambda: None)():
        reasons.append("the model is distributed")
    if reasons:
        raise NotImplementedError(reasons[0])


def _array(values: Any) -> Any:
    if not hasattr(values, "__array__") or not len(getattr(values, "shape", ())):
        raise NotImplementedError(f"the data hold a {type(values).__name__}, which is no array")
    array = (
        keras.ops.convert_to_numpy(values) if keras.ops.is_tensor(values) else np.asarray(values)
    )
    if hasattr(values, "iloc") and array.ndim == 1:  # `fit` takes a Series for a column
        array = array[:, None]
    return array.astype(keras.config.floatx(), copy=False) if array.dtype.kind == "f" else array


def _packed(x: Any, y: Any = None, sample_weight: Any = None) -> Any:
    """As a step takes them, in NumPy."""
    if sample_weight is not None and not keras.tree.is_nested(sample_weight):
        sample_weight = keras.tree.map_structure(lambda _: sample_weight, y)
    data = keras.tree.lists_to_tuples(keras.utils.pack_x_y_sample_weight(x, y, sample_weight))
    data = keras.tree.map_structure(_array, data)
    if len({len(array) for array in keras.tree.flatten(data)}) > 1:
        raise NotImplementedError("the arrays differ in length")
    return data


def n_rows_of(data: Any) -> int:
    return int(keras.tree.flatten(data)[0].shape[0])


def rows_of(data: Any, rows: slice) -> Any:
    return keras.tree.map_structure(lambda array: array[rows], data)


def _parts(data: Any, validation_data: Any, validation_split: float) -> list[Any]:
    """The training data, then any validation data."""
    if validation_data is not None:
        return [data, _packed(*keras.utils.unpack_x_y_sample_weight(validation_data))]
    if not validation_split:
        return [data]
    cut = math.floor(n_rows_of(data) * (1 - validation_split))
    return [rows_of(data, slice(cut)), rows_of(data, slice(cut, None))]


def build_eagerly(model: Any, data: Any) -> None:
    """Creates the variables that a first step would."""
    x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(rows_of(data, slice(2)))
    if not (model.built and model.optimizer.built and model.metrics_variables[2:]):
        predicted = model(x)
        if model.loss:
            model.compute_loss(x, y, predicted, sample_weight)
        model.compute_metrics(x, y, predicted, sample_weight)
    if not model.optimizer.built:
        model.optimizer.build(model.trainable_variables)


def _kept_pass(model: Any, make: MakePass, data: Any, batch_size: int, training: bool) -> Pass:
    """Like `fit`'s own function it lasts until `compile`, which makes new variables."""

    def variables() -> list[Any]:
        return [*model.trainable_variables, *model.optimizer.variables, *model.metrics_variables]

    known, passes = vars(model).get("_kept_passes", lambda: ([], {}))()
    if list(map(id, known)) != list(map(id, variables())):
        passes = {}
    shapes = str(keras.tree.map_structure(lambda array: f"{array.shape} {array.dtype}", data))
    if (key := (make, shapes, batch_size, training)) not in passes:
        passes[key] = make(model, data, batch_size, training)
    kept = variables(), passes
    vars(model)["_kept_passes"] = lambda: kept  # a function, which saving a model passes over
    found: Pass = passes[key]
    return found


def _orders(shuffle: Any, n_rows: int, seed: int, initial_epoch: int) -> Iterator[Any]:
    if isinstance(shuffle, Iterable):
        yield from shuffle
    shuffler = np.random.RandomState([seed, 2, initial_epoch] if initial_epoch else [seed, 2])
    while True:
        yield shuffler.permutation(n_rows) if shuffle else np.arange(n_rows)


def _is_due(epoch: int, frequency: int | list[int]) -> bool:
    return (epoch + 1) % frequency == 0 if isinstance(frequency, int) else epoch + 1 in frequency


def epoch_logs(history: Any) -> list[Logs]:
    """With `validation_freq`, the history does not say which epochs its `val_` figures are of."""
    whole = {name: v for name, v in history.history.items() if len(v) == len(history.epoch)}
    return [dict(zip(whole, logs, strict=True)) for logs in zip(*whole.values(), strict=True)]


def training_with(make: MakePass) -> Callable[..., list[Logs]]:
    def train(
        model: Any,
        x: Any,
        y: Any = None,
        *,
        epochs: int = 1,
        batch_size: int | None = None,
        seed: int = 0,
        validation_data: Any = None,
        validation_split: float = 0.0,
        validation_freq: int | list[int] = 1,
        callbacks: Any = None,
        sample_weight: Any = None,
        shuffle: Any = True,
        initial_epoch: int = 0,
        verbose: int | str = 0,
        **options: Any,
    ) -> list[Logs]:
        """`model.fit`, with the same arguments. Returns each epoch's loss and metrics.

        `seed` decides the order of the rows, unless `shuffle` is a list of each epoch's order.
        """
        size = batch_size or 32
        try:
            _require_plain(model, callbacks, shuffle, options)
            parts = _parts(_packed(x, y, sample_weight), validation_data, validation_split)
            if not all(map(n_rows_of, parts)):
                raise NotImplementedError("there are no rows")
            data, *held_out = (
                keras.tree.map_structure(keras.ops.convert_to_tensor, p) for p in parts
            )
            learn = _kept_pass(model, make, data, size, True)
            test = held_out and _kept_pass(model, make, held_out[0], size, False)
        except Exception as error:  # nothing is trained yet, and `fit` may well take it
            told = " ".join(str(error).split())[:200]
            report_fallback(
                told if type(error) is NotImplementedError else f"tracing failed: {told}"
            )
            options |= {"validation_data": validation_data, "validation_split": validation_split}
            options |= {"validation_freq": validation_freq, "sample_weight": sample_weight}
            options |= {"shuffle": shuffle, "initial_epoch": initial_epoch}
            return epoch_logs(model.fit(x, y, batch_size, epochs, verbose, callbacks, **options))

        params = {"epochs": epochs, "steps": math.ceil(n_rows_of(data) / size)}
        params["verbose"] = 2 if verbose else 0  # a line for each epoch
        hooks = keras.callbacks.CallbackList(callbacks, True, bool(verbose), model, **params)
        orders, logs = _orders(shuffle, n_rows_of(data), seed, initial_epoch), {}
        model.stop_training = False
        hooks.on_train_begin()
        try:
            for epoch in range(initial_epoch, epochs):
                hooks.on_epoch_begin(epoch)
                logs = learn(data, next(orders))
                if test and _is_due(epoch, validation_freq):
                    hooks.on_test_begin()
                    found = test(held_out[0], np.arange(n_rows_of(held_out[0])))
                    hooks.on_test_end(found)
                    logs |= {f"val_{name}": value for name, value in found.items()}
                hooks.on_epoch_end(epoch, logs)
                if model.stop_training:
                    break
        finally:
            if epochs > 0:
                model.optimizer.finalize_variable_values(model.trainable_weights)
        hooks.on_train_end(logs)
        return epoch_logs(model.history)

    return train
