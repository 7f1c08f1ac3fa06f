"""Probes that compare a backend's predictions with the reference's."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from backends.models import Estimator, Model, Network
from backends.protocol import Array
from backends.seeding import batch_orders, initial_weights
from bench.verification import reference
from bench.verification.check import BATCH, EPOCHS, N_ROWS, N_TEST, deviation
from bench.verification.probe import Agreement, Probe
from bench.verification.tolerances import Tolerance

_N_FEATURES = 12
_CLEAR_OF_KINKS, _SEEDS_TO_TRY = 2e-6, 20

_SGD = Network(
    hidden=(16, 8),
    activation="tanh",
    optimizer="sgd",
    learning_rate=1e-2,
    momentum=0.9,
    weight_decay=1e-2,
)
# Adam hides a scaled loss, and a small decay hides its form, so these networks are checked too.
STRESS_NETWORKS = {
    "sgd-squared": _SGD,
    "sgd-half-squared": replace(_SGD, loss="half-squared", activation="sigmoid"),
    "sgd-absolute": replace(_SGD, loss="absolute", momentum=0.0),
    "adam-decay": replace(_SGD, optimizer="adam", momentum=0.0, epsilon=1e-4),
}


def _rows(seed: int) -> tuple[Array, Array, Array]:
    random = np.random.RandomState([seed, 3])
    x = random.standard_normal((N_ROWS + N_TEST, _N_FEATURES)).astype(np.float32)
    y = (1 + x[:, 0] + np.sin(2 * x[:, 1]) - x[:, 2] * x[:, 3]).astype(np.float32)
    return x[:N_ROWS], y[:N_ROWS], x[N_ROWS:]


def _judge(expected: Array, predicted: Array, tolerance: Tolerance) -> Agreement:
    found = deviation(expected, predicted)
    fault = None if found <= tolerance.reference else "its predictions differ from the reference's"
    return Agreement(deviation=found, fault=fault)


@cache
def network_probe(network: Network, *, in_order: bool, epsilon_before_correction: bool) -> Probe:
    """Uses the first seed on which the reference stays clear of kinks, or else the clearest."""
    network = replace(network, dropout=0.0, epochs=EPOCHS, batch_size=BATCH)
    tried = []
    for seed in range(_SEEDS_TO_TRY):
        x, y, x_test = _rows(seed)
        weights = initial_weights(network, _N_FEATURES, seed)
        orders = np.asarray(batch_orders(EPOCHS, N_ROWS, seed))
        orders = np.sort(orders) if in_order else orders
        trained = reference.train(
            network, weights, x, y, orders, epsilon_before_correction=epsilon_before_correction
        )
        judge = partial(_judge, trained.predict(x_test))
        probe = Probe(
            model=network,
            weights=weights,
            orders=orders,
            x_train=x,
            y_train=y,
            x_test=x_test,
            judge=judge,
        )
        if trained.margin > _CLEAR_OF_KINKS:
            return probe
        tried.append((trained.margin, probe))
    return max(tried, key=lambda pair: pair[0])[1]


def estimator_probe(model: Model) -> Probe | None:
    """Least squares and the mean have closed forms. Other estimators have no reference."""
    columns = {"LinearRegression": _N_FEATURES, "DummyRegressor": 0}
    n_columns = columns.get((model.code or "").rpartition(".")[2])
    if n_columns is None or not isinstance(model, Estimator) or model.params.keys() - {"tol"}:
        return None
    x, y, x_test = (array.astype(np.float64) for array in _rows(0))
    design, test_design = (np.c_[np.ones(len(a)), a[:, :n_columns]] for a in (x, x_test))
    expected = test_design @ np.linalg.lstsq(design, y, rcond=None)[0]
    return Probe(
        model=model,
        weights=[],
        orders=np.empty((0, 0), np.int32),
        x_train=x,
        y_train=y,
        x_test=x_test,
        judge=partial(_judge, expected),
    )
