"""A message on a pipe: a line of JSON, then the bytes of its arrays. Nothing is unpickled."""

import json
from dataclasses import fields, is_dataclass
from io import BufferedIOBase
from typing import IO, Any, cast

import numpy as np

from backends import frames, messages
from backends.models import KINDS
from backends.protocol import Array

_TYPE = "\0type"
_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (*vars(messages).values(), *vars(frames).values(), *KINDS.values())
    if isinstance(kind, type) and is_dataclass(kind)
}


def _bytes_of(array: Array) -> Array:
    """Its own memory. NumPy refuses this for an array of objects."""
    return array.reshape(-1).view(np.uint8)


def send(pipe: IO[bytes], message: object) -> None:
    arrays: list[Array] = []

    def plain(value: Any) -> dict[str, Any]:
        if is_dataclass(value):
            members = {field.name: getattr(value, field.name) for field in fields(value)}
            return {_TYPE: type(value).__name__, **members}
        is_bytes = isinstance(value, bytes)
        array = np.frombuffer(value, np.uint8) if is_bytes else np.asarray(value, order="C")
        arrays.append(_bytes_of(array))
        kind = "bytes" if is_bytes else "array"
        return {_TYPE: kind, "dtype": array.dtype.str, "shape": array.shape}

    pipe.write(json.dumps(message, default=plain).encode() + b"\n")
    pipe.writelines(array.data for array in arrays)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Raises EOFError when the other side is gone."""

    def typed(members: dict[str, Any]) -> Any:
        if (name := members.pop(_TYPE, None)) is None:
            return members
        if name in _TYPES:
            return _TYPES[name](
                **{k: tuple(v) if type(v) is list else v for k, v in members.items()}
            )
        array = np.empty(members["shape"], members["dtype"])
        if cast(BufferedIOBase, pipe).readinto(_bytes_of(array).data) < array.nbytes:
            raise EOFError
        return array.tobytes() if name == "bytes" else array

    try:
        if not (line := pipe.readline()).endswith(b"\n"):
            raise EOFError
        return json.loads(line, object_hook=typed)
    except ValueError as error:
        raise EOFError from error
