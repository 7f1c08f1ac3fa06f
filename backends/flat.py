"""All of a network's weights as one vector, so that an optimiser step is one operation."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backends.models import Network
from backends.protocol import Array


def weight_shapes(network: Network, n_features: int) -> list[tuple[int, ...]]:
    layers = network.layers(n_features)
    return [shape for inputs, outputs in layers for shape in ((inputs, outputs), (outputs,))]


def flatten(weights: Sequence[Array]) -> Array:
    return np.concatenate([weight.ravel() for weight in weights])


def unflatten(
    flat: Any,
    shapes: Sequence[tuple[int, ...]],
    reshape: Callable[[Any, tuple[int, ...]], Any] = lambda part, shape: part.reshape(shape),
) -> list[Any]:
    """Slices of any framework's vector, which are views where the framework has views."""
    parts, start = [], 0
    for shape in shapes:
        stop = start + math.prod(shape)
        parts.append(reshape(flat[start:stop], shape))
        start = stop
    return parts
