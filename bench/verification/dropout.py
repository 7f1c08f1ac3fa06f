"""A probe that reads dropout's masks back out of the trained weights.

Every hidden unit outputs 1, and the loss has a constant slope, so each output weight ends up as
a fixed step times the number of rows for which its unit was kept. Those counts must be whole
numbers (the scaling), average the keep rate, and vary as independent draws do (a fresh mask for
every row and step). Predicting a one-hot row reads one weight.
"""

import numpy as np

from backends.models import Network
from backends.protocol import Array
from bench.verification.probe import Agreement, Probe
from bench.verification.tolerances import Tolerance

_UNITS, _RATE = 1024, 0.4
_BATCH, _EPOCHS, _N_ROWS = 2, 3, 6
_DRAWS = _EPOCHS * _N_ROWS
_LEARNING_RATE = 1e-7  # so small that the hidden layer stays as it is


def _judge(predicted: Array, tolerance: Tolerance) -> Agreement:
    bias, weights, repeated = predicted[0], predicted[1 : _UNITS + 1], predicted[_UNITS + 1 :]
    keep = 1 - _RATE
    counts = (weights - bias) / (_LEARNING_RATE / _BATCH / keep)
    deviation = float(np.abs(counts - counts.round()).max() / max(counts.max(), 1))
    kept, spread = counts.mean() / _DRAWS, counts.var() / (_DRAWS * keep * _RATE)
    fault = None
    # The bounds on chance are over five standard errors wide.
    if np.ptp(repeated) > max(1e-3, tolerance.dropout) * np.abs(repeated).max():
        fault = "it drops units when it predicts"
    elif spread < 1e-3:
        fault = "it drops no units"
    elif deviation > tolerance.dropout:
        fault = f"kept units are not scaled by 1 / (1 - {_RATE})"
    elif abs(kept - keep) > 0.02:
        fault = f"it drops {1 - kept:.0%} of units, not {_RATE:.0%}"
    elif abs(spread - 1) > 0.25:
        fault = "its masks are not drawn afresh for every row and step"
    return Agreement(deviation=deviation, fault=fault)


def dropout_probe() -> Probe:
    network = Network(
        hidden=(_UNITS,),
        dropout=_RATE,
        loss="absolute",
        optimizer="sgd",
        learning_rate=_LEARNING_RATE,
        epochs=_EPOCHS,
        batch_size=_BATCH,
    )
    identity, zeros = np.eye(_UNITS, dtype=np.float32), np.zeros(_UNITS, np.float32)
    ones = np.ones((_N_ROWS, _UNITS), np.float32)
    return Probe(
        model=network,
        weights=[identity, zeros, zeros[:, None], zeros[:1]],
        orders=np.tile(np.arange(_N_ROWS, dtype=np.int32), (_EPOCHS, 1)),
        x_train=ones,
        y_train=ones[:, 0].copy(),
        x_test=np.vstack([zeros, identity, ones]),
        judge=_judge,
    )
