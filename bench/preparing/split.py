"""A table and a seed -> the arrays that a backend trains on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bench.core.scaling import Scaling
from bench.preparing.table import Table
from bench.reading.column import Floats, Rows

# Dividing a rare level's input by its own deviation would turn each of its rows into an outlier.
_LEAST_LEVEL_STD = 0.1


@dataclass(frozen=True, kw_only=True)
class Split:
    """Everything is scaled but `y_test`, which is in the target's own units."""

    x_train: Floats
    y_train: Floats
    x_validation: Floats
    y_validation: Floats
    x_test: Floats
    y_test: Floats
    offset: float = 0.0
    scale: float = 1.0
    log: float | None = None

    def restore(self, predictions: ArrayLike) -> Floats:
        """Predictions in the target's own units."""
        values = np.asarray(predictions, dtype=np.float64) * self.scale + self.offset
        with np.errstate(over="ignore"):
            return values if self.log is None else np.exp(values) - self.log


def prepare(table: Table, scaling: Scaling, seed: int) -> Split:
    order = row_order(table, seed)
    n_train = table.sizes.train
    n_fitted = n_train + table.sizes.validation
    x = _inputs(table, order, standardise=scaling.features == "standard")

    own = table.target.values[order]
    log = table.dataset.log_target
    y = own[:n_fitted] if log is None else np.log(log + own[:n_fitted])
    seen = y[:n_train]
    offset, scale = 0.0, 1.0
    if scaling.target == "standard":
        offset, scale = seen.mean(), seen.std() if np.ptp(seen) else 1.0
    elif scaling.target == "minmax":
        offset, scale = seen.min(), np.ptp(seen) or 1.0
    y = (y - offset) / scale
    return Split(
        x_train=x[:n_train],
        y_train=y[:n_train],
        x_validation=x[n_train:n_fitted],
        y_validation=y[n_train:],
        x_test=x[n_fitted:],
        y_test=own[n_fitted:],
        offset=float(offset),
        scale=float(scale),
        log=log,
    )


def row_order(table: Table, seed: int) -> Rows:
    """The training rows, then the validation rows, then the test rows."""
    # Unlike `default_rng`, RandomState gives the same numbers in every release of NumPy.
    random = np.random.RandomState(seed)
    if table.test_rows is None:
        test, rest = np.split(random.permutation(table.n_rows), [table.sizes.test])
        return np.concatenate([rest[::-1], test])
    is_test = np.zeros(table.n_rows, dtype=bool)
    is_test[table.test_rows] = True
    return np.concatenate([random.permutation(np.flatnonzero(~is_test)), table.test_rows])


def _inputs(table: Table, order: Rows, *, standardise: bool) -> Floats:
    n_train = table.sizes.train
    x = np.empty((table.n_rows, table.n_features))
    places = iter(range(table.n_features))
    for feature in table.features:
        least_std = _LEAST_LEVEL_STD if feature.column.kind == "category" else 0.0
        for values in feature.inputs(order, n_train):
            seen = values[:n_train]
            if seen.min() == seen.max():
                # Nothing is learnt about it, so another value would only meet untrained weights.
                values[:] = 0.0 if standardise else seen[0]
            elif standardise:
                values -= seen.mean()
                values /= max(seen.std(), least_std) or 1.0
            x[:, next(places)] = values
    return x
