"""What the Keras and PyTorch adapters ask of the user's own model."""

import contextlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from typing import Any

from backends.code import CodeError, call, explain, load
from backends.inputs import mapped
from backends.protocol import Task, Unsupported
from backends.provenance import is_users

_OF_THE_OPTIMIZER = {"optimizer", "learning_rate", "weight_decay", "momentum", "epsilon"}
_STYLE = re.compile(r"\x1b\[\d+m")  # Keras prints the cause of an error in bold


def named_params(task: Task[Any], function: Any) -> dict[str, Any]:
    """Those of `params` that it names. A search puts a setting's value there too."""
    names = inspect.signature(function).parameters if callable(function) else ()
    return {name: value for name, value in task.model.params.items() if name in names}


def require_reached(task: Task[Any], function: Any) -> None:
    """For a function that makes the optimiser, which our settings then do not reach."""
    taken = named_params(task, function) | named_params(task, load(task.model.code))
    for name in sorted(task.model.params.keys() & _OF_THE_OPTIMIZER - taken.keys()):
        message = f"it makes its own optimiser, so {name} has no effect. Give it that argument"
        raise CodeError(message, at=function)


def built(task: Task[Any], kind: type, name: str) -> Any:
    """The user's model, which must be a `kind`. They know that class by `name`."""
    build = load(task.model.code)
    if isinstance(build, kind):
        raise CodeError("it is a model, where a function that builds one is needed")
    by_position, by_name = task.inputs.arguments
    settings = {each.name for each in fields(task.model)}
    own = {name: value for name, value in task.model.params.items() if name not in settings}
    model = call(build, *by_position, **by_name | named_params(task, build) | own)
    if not isinstance(model, kind):
        found = f"{type(model).__module__}.{type(model).__name__}".removeprefix("builtins.")
        raise CodeError(f"it gives a {found}, where a {name} is needed", at=build)
    return model


def check_output(task: Task[Any], forward: Callable[[Any], Any]) -> tuple[int, ...]:
    """Calls the model on rows of zeros, which also builds lazy layers. Gives one row's shape."""
    build, rows = load(task.model.code), task.inputs.zeros(2)
    try:
        output = forward(rows)
    except Exception as error:
        if any(is_users(frame.filename) for frame in traceback.extract_tb(error.__traceback__)):
            raise
        shapes = mapped(lambda array: array.shape, rows)
        message = f"the model fails on inputs of shape {shapes}: {summary(error)}"
        raise CodeError(message, at=build) from error
    shape = tuple(output.shape) if hasattr(output, "shape") else None
    if shape not in ((2,), (2, 1)):
        found = f"a {type(output).__name__}" if shape is None else f"shape {shape}"
        raise CodeError(f"the model gives {found} for 2 rows, not (2,) or (2, 1)", at=build)
    return shape[1:]


def require_fresh(task: Task[Any], new: Iterable[Any], trained: Iterable[Any]) -> None:
    if not set(map(id, new)).isdisjoint(map(id, trained)):
        raise CodeError(
            "it gives the same weights on every call, so each seed would go on from the last. "
            "Create the layers inside it",
            at=load(task.model.code),
        )


def summary(error: Exception | str) -> str:
    """A framework's message, without the advice and the listings that follow it."""
    lines = [line for line in _STYLE.sub("", str(error)).splitlines() if line.strip()]
    return " ".join(lines[: 2 if "Exception encountered" in "".join(lines[:1]) else 1])[:400]


@contextlib.contextmanager
def replaced(owner: Any, **members: Any) -> Iterator[None]:
    before = {name: getattr(owner, name) for name in members}
    vars(owner).update(members)
    try:
        yield
    finally:
        vars(owner).update(before)


def refuse(reason: str) -> None:
    """In place of a loop's `report_fallback`, since the row would not be that loop's."""
    if (error := sys.exc_info()[1]) and type(error) is not NotImplementedError:
        reason = f"the model cannot be traced: {summary(explain(error))}"
    raise Unsupported(reason)
