"""Many arrays as one vector, so that one operation serves them all."""

import math
from collections.abc import Sequence
from typing import Any


def unflatten(flat: Any, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
    """Slices of any framework's vector, which are views where the framework has views."""
    parts, start = [], 0
    for shape in shapes:
        stop = start + math.prod(shape)
        parts.append(flat[start:stop].reshape(shape))
        start = stop
    return parts
