"""A built-in network as an ordinary Gluon model."""

from typing import Any

from mxnet import gluon

from backends.models import Network


def build(network: Network, n_features: int) -> Any:
    model = gluon.nn.HybridSequential()
    *hidden, (last, _) = network.layers(n_features)
    for inputs, units in hidden:
        model.add(gluon.nn.Dense(units, network.activation, in_units=inputs))
        if network.dropout:
            model.add(gluon.nn.Dropout(network.dropout))
    model.add(gluon.nn.Dense(1, in_units=last))
    return model
