"""Models that the user's code holds outside its functions, where each trial would train them on."""

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from backends import code
from backends.provenance import is_users

_Place = tuple[Callable[[Any], None], Any]  # a variable's setter, and its value


def _learns(value: Any) -> bool:
    """An estimator or a Keras model, or a PyTorch module, optimiser or scheduler."""
    if type(value) in (list, tuple, dict):
        items = value.values() if isinstance(value, dict) else value
        return any(map(_learns, items)) if len(value) < 1000 else False
    return any(hasattr(type(value), name) for name in ("fit", "state_dict", "apply_gradients"))


def _variables(function: Any) -> Iterator[_Place]:
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    spaces = [names for names in modules if is_users(str(names.get("__file__") or "<frozen"))]
    for names in {id(s): s for s in (*spaces, getattr(function, "__globals__", {}))}.values():
        yield from (
            (partial(names.__setitem__, name), value) for name, value in list(names.items())
        )
    for cell in getattr(function, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # it is empty
            yield partial(setattr, cell, "cell_contents"), cell.cell_contents
    for name in ("__defaults__", "__kwdefaults__"):
        yield partial(setattr, function, name), getattr(function, name, None)


@cache
def _as_imported(source: str) -> list[_Place]:
    return [(put, value) for put, value in _variables(code.load(source)) if _learns(value)]


def restore_models(source: str) -> None:
    """Replaces each with a copy of what it was before any training.

    Importing the code again would do that too, but would lose what it has compiled.
    """
    copies: dict[int, Any] = {}  # shared, so that an optimiser keeps to its model
    for put, value in _as_imported(source):
        with contextlib.suppress(Exception):  # such as a client, which holds a connection
            put(copy.deepcopy(value, copies))
