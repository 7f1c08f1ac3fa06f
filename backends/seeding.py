"""The initial weights and batch order that every backend shares.

`RandomState` gives the same stream in every NumPy release; `Generator` does not promise that.
"""

import numpy as np

from backends.models import Network
from backends.protocol import Array


def initial_weights(network: Network, n_features: int, seed: int) -> list[Array]:
    random = np.random.RandomState([seed, 1])
    weights: list[Array] = []
    for inputs, outputs in network.layers(n_features):
        bound = {
            "glorot": (6 / (inputs + outputs)) ** 0.5,
            "he": (6 / inputs) ** 0.5,
            "uniform": network.init_scale,
        }[network.init]
        weights.append(random.uniform(-bound, bound, (inputs, outputs)).astype(np.float32))
        weights.append(np.zeros(outputs, np.float32))
    return weights


def batch_orders(epochs: int, n_rows: int, seed: int) -> Array:
    random = np.random.RandomState([seed, 2])
    orders = np.empty((epochs, n_rows), np.int32)
    for order in orders:
        order[:] = random.permutation(n_rows)
    return orders
