"""Messages between coordinator and worker: a line of JSON, then each named array as `.npy`."""

import json
from collections.abc import Mapping
from types import SimpleNamespace
from typing import IO, Any

from numpy.lib import format as npy

from backends.protocol import Array

Message = dict[str, Any]
Arrays = Mapping[str, Array]


def send(pipe: IO[bytes], message: Message, arrays: Arrays | None = None) -> None:
    arrays = arrays or {}
    pipe.write(json.dumps({**message, "arrays": list(arrays)}).encode() + b"\n")
    # NumPy seeks in anything that looks like a file, which a pipe cannot do.
    stream: Any = SimpleNamespace(write=pipe.write)
    for array in arrays.values():
        npy.write_array(stream, array, allow_pickle=False)
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[Message, Arrays]:
    """Raises EOFError when the other side is gone."""
    stream: Any = SimpleNamespace(read=pipe.read)
    try:
        message = json.loads(pipe.readline())
        return message, {name: npy.read_array(stream) for name in message.pop("arrays")}
    except ValueError as error:
        raise EOFError from error
