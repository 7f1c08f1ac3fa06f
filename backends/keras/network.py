"""A built-in network as an ordinary Keras model, and the optimiser and loss of any settings."""

import functools
from typing import Any

import keras

from backends.models import BETA_1, BETA_2, LoopModel, Network


def build(network: Network, n_features: int) -> Any:
    dense = functools.partial(keras.layers.Dense, kernel_initializer="zeros")  # they are set later
    layers = [keras.Input((n_features,))]
    for units in network.hidden:
        layers.append(dense(units, network.activation))
        layers += [keras.layers.Dropout(network.dropout)] if network.dropout else []
    return keras.Sequential([*layers, dense(1)])


def compile_as(model: Any, settings: LoopModel) -> None:
    adam = settings.learning_rate, BETA_1, BETA_2, settings.epsilon
    if settings.optimizer == "sgd":
        optimizer = keras.optimizers.SGD(settings.learning_rate, settings.momentum)
    elif settings.optimizer == "adam":
        optimizer = keras.optimizers.Adam(*adam)
    else:
        optimizer = keras.optimizers.AdamW(adam[0], settings.weight_decay, *adam[1:])
    loss = {"absolute": "mae", "huber": "huber"}.get(settings.loss, "mse")
    model.compile(optimizer, loss, None if settings.loss_scale == 1 else [settings.loss_scale])


def add_decay(model: Any, decay: float) -> None:
    """Keras decouples an optimiser's `weight_decay`, so the decay goes in as an L2 term."""
    term = keras.regularizers.L2(decay / 2)
    for weight in model.trainable_weights:
        own = weight.regularizer
        weight.regularizer = (lambda w, own=own: own(w) + term(w)) if own else term
