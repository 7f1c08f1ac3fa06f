"""A message on a pipe: a line of JSON, then each of its arrays as `.npy`. Nothing is unpickled."""

import json
from dataclasses import fields, is_dataclass
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from backends import frames, messages
from backends.models import KINDS
from backends.protocol import Array

_TYPE = "\0type"
_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (*vars(messages).values(), *vars(frames).values(), *KINDS.values())
    if isinstance(kind, type) and is_dataclass(kind)
}


def send(pipe: IO[bytes], message: object) -> None:
    arrays: list[Array] = []

    def plain(value: Any) -> dict[str, Any]:
        if is_dataclass(value):
            members = {field.name: getattr(value, field.name) for field in fields(value)}
            return {_TYPE: type(value).__name__, **members}
        is_bytes = isinstance(value, bytes)
        arrays.append(np.frombuffer(value, np.uint8) if is_bytes else np.asarray(value))
        return {_TYPE: "bytes" if is_bytes else "array"}

    pipe.write(json.dumps(message, default=plain).encode() + b"\n")
    # NumPy seeks in anything that looks like a file, which a pipe cannot do.
    stream: Any = SimpleNamespace(write=pipe.write)
    for array in arrays:
        npy.write_array(stream, array, allow_pickle=False)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Raises EOFError when the other side is gone."""
    stream: Any = SimpleNamespace(read=pipe.read)

    def typed(members: dict[str, Any]) -> Any:
        if (name := members.pop(_TYPE, None)) is None:
            return members
        if name in _TYPES:
            return _TYPES[name](
                **{k: tuple(v) if type(v) is list else v for k, v in members.items()}
            )
        array = npy.read_array(stream)
        return array.tobytes() if name == "bytes" else array

    try:
        if not (line := pipe.readline()).endswith(b"\n"):
            raise EOFError
        return json.loads(line, object_hook=typed)
    except ValueError as error:
        raise EOFError from error
