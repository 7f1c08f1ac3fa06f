"""A fingerprint of the Python values that a step may read. A recording holds while they last."""

import dis
import io
import pickle
import sys
import sysconfig
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch

_LARGE_ARRAY = 4096
_LIBRARY = sysconfig.get_path("stdlib")


def _is_own(file: str | None) -> bool:
    """Only the user's code is followed into its globals. A library's are caches and the like."""
    return not (file and ("-packages" in file or file.startswith((_LIBRARY, "<frozen"))))


@lru_cache(maxsize=4096)
def _globals_named(code: CodeType) -> list[str]:
    uses = (step for step in dis.get_instructions(code) if step.opname.endswith("_GLOBAL"))
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*(step.argval for step in uses), *(n for each in inner for n in _globals_named(each))]


def _read_by(function: Any) -> list[Any]:
    code = function.__code__
    found = [hash(code), function.__defaults__, function.__closure__]
    for name in _globals_named(code) if _is_own(code.co_filename) else ():
        found.append(value := function.__globals__.get(name))
        if isinstance(value, ModuleType) and _is_own(vars(value).get("__file__", _LIBRARY)):
            found += [vars(value).get(attribute) for attribute in code.co_names]
    return found


def _class_values(kind: type) -> list[Any]:
    module = sys.modules.get(kind.__module__)
    if not _is_own(
        getattr(module, "__file__", None if kind.__module__ == "__main__" else _LIBRARY)
    ):
        return [kind.__qualname__]
    members = (v for k, v in vars(kind).items() if k == "__call__" or not k.startswith("__"))
    return [
        *(getattr(m, "fget", None) or getattr(m, "__func__", m) for m in members),
        *kind.__bases__,
    ]


class _Fingerprint(pickle.Pickler):
    """Pickling walks any object, cycles included. The result is never loaded."""

    def reducer_override(self, thing: Any) -> Any:
        if thing is list:
            return NotImplemented
        if isinstance(thing, torch.Tensor):  # its values are read at each replay
            parts = [id(thing), thing.data_ptr(), thing.requires_grad]
        elif isinstance(thing, torch.nn.Module):
            parts = [
                type(thing),
                *(v for v in vars(thing).values() if not isinstance(v, dict) or v),
            ]
        elif isinstance(thing, type):
            parts = _class_values(thing)
        elif isinstance(thing, FunctionType):
            parts = _read_by(thing)
        elif type(thing).__name__ == "cell":
            parts = [thing.cell_contents] if "empty" not in repr(thing) else []
        elif isinstance(thing, np.ndarray):
            parts = [thing.tobytes() if thing.size < _LARGE_ARRAY else id(thing)]
        else:
            try:
                reduced = thing.__reduce_ex__(4)
            except Exception:
                reduced = repr(thing)
            if not isinstance(reduced, str):
                return reduced
            parts = [reduced]
        return list, (), None, iter(parts)


def fingerprint(thing: Any) -> object:
    """Equal to no other, where it cannot be taken."""
    try:
        _Fingerprint(file := io.BytesIO()).dump(thing)
    except Exception:
        return object()
    return file.getvalue()
