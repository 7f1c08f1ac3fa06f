"""A linear model plus a small network. It imports only Keras, so it runs on every back end."""

import keras
from keras import layers


def build(n_features):
    inputs = keras.Input((n_features,))
    x = inputs
    for units in (32, 16):
        x = layers.Dense(units, kernel_regularizer=keras.regularizers.L2(1e-3))(x)
        x = layers.BatchNormalization(momentum=0.9)(x)
        x = layers.Dropout(0.1)(layers.Activation("gelu")(x))
    model = keras.Model(inputs, layers.Dense(1)(inputs) + layers.Dense(1)(x))
    model.compile(keras.optimizers.AdamW(1e-2, global_clipnorm=1.0), keras.losses.Huber())
    return model
