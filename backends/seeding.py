"""The initial weights and batch order that every backend shares.

`RandomState` gives the same stream in every NumPy release; `Generator` does not promise that.
"""

from collections.abc import Sequence
from typing import Any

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


class _Permutations:
    """One stream of permutations, of which only the latest is kept."""

    def __init__(self, n_rows: int, seed: int) -> None:
        self._n_rows, self._seed, self._epoch = n_rows, seed, -1

    def at(self, epoch: int) -> Array:
        if not 0 <= self._epoch <= epoch:
            self._random, self._epoch = np.random.RandomState([self._seed, 2]), -1
        while self._epoch < epoch:
            self._order = self._random.permutation(self._n_rows).astype(np.int32)
            self._epoch += 1
        return self._order


class BatchOrders(Sequence[Array]):
    """An (epochs, rows) array whose rows are drawn when asked for, since all can take gigabytes."""

    def __init__(self, epochs: range, permutations: _Permutations, n_rows: int) -> None:
        self._epochs, self._permutations, self.shape = epochs, permutations, (len(epochs), n_rows)

    def __len__(self) -> int:
        return len(self._epochs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return BatchOrders(self._epochs[index], self._permutations, self.shape[1])
        if isinstance(index, int | np.integer):
            return self._permutations.at(self._epochs[index])
        return np.asarray(self)[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(list(self), dtype or np.int32).reshape(self.shape)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)


def batch_orders(epochs: int, n_rows: int, seed: int) -> BatchOrders:
    return BatchOrders(range(epochs), _Permutations(n_rows, seed), n_rows)
