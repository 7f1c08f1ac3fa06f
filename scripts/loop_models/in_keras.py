"""The architectures that `benchmark_loops.py` times. The loops were tuned to `residual` alone."""

import keras
import numpy as np
from keras import layers, ops


def _model(n_features, body):
    inputs = keras.Input((n_features,))
    model = keras.Model(inputs, layers.Dense(1)(body(inputs)))
    for layer in model.layers:  # from NumPy, so that a recipe can start from its row's weights
        if isinstance(layer, layers.Dense):
            bound = (6 / sum(layer.kernel.shape)) ** 0.5
            layer.kernel.assign(np.random.uniform(-bound, bound, layer.kernel.shape))
    return model


def plain(n_features):
    hidden = [layers.Dense(100, "relu") for _ in range(3)]
    return keras.Sequential([keras.Input((n_features,)), *hidden, layers.Dense(1)])


def residual(n_features):
    def body(x):
        x = layers.Dense(64)(x)
        for _ in range(2):
            h = layers.Activation("gelu")(layers.BatchNormalization()(layers.Dense(64)(x)))
            x = layers.Add()([x, layers.Dense(64)(layers.Dropout(0.1)(h))])
        return x

    return _model(n_features, body)


def attention(n_features):
    def body(x):
        x = layers.EinsumDense("bf,fd->bfd", (n_features, 16), bias_axes="fd")(x)
        h = layers.LayerNormalization()(x)
        x = x + layers.MultiHeadAttention(2, 8, dropout=0.1)(h, h)
        x = x + layers.Dense(16)(layers.Dense(32, "relu")(layers.LayerNormalization()(x)))
        return ops.mean(x, 1)

    return _model(n_features, body)


def gated(n_features):
    def body(x):
        for _ in range(3):
            x = layers.LayerNormalization()(layers.Dense(384, "silu")(x) * layers.Dense(384)(x))
        return x

    return _model(n_features, body)


def embedded(n_features):
    def body(x):
        bins = ops.cast(ops.clip(4 * x + 8, 0, 15), "int32") + 16 * ops.arange(n_features)
        x = layers.Conv1D(16, 3, activation="relu")(layers.Embedding(16 * n_features, 8)(bins))
        return layers.Dense(32, "tanh")(layers.Flatten()(x))

    return _model(n_features, body)
