"""A linear model plus a small network. It imports only Keras, so it runs on every back end."""

import keras
from keras import layers


def build(columns):
    """`columns` gives each category's cardinality, and None for a number."""
    inputs = {
        name: keras.Input((1,), name=name, dtype="int32" if size else "float32")
        for name, size in columns.items()
    }
    x = wide = layers.Concatenate()(
        [
            layers.Flatten()(layers.Embedding(size, 4)(inputs[name])) if size else inputs[name]
            for name, size in columns.items()
        ]
    )
    for units in (32, 16):
        x = layers.Dense(units, kernel_regularizer=keras.regularizers.L2(1e-3))(x)
        x = layers.BatchNormalization(momentum=0.9)(x)
        x = layers.Dropout(0.1)(layers.Activation("gelu")(x))
    model = keras.Model(inputs, layers.Dense(1)(wide) + layers.Dense(1)(x))
    model.compile(keras.optimizers.AdamW(1e-2, global_clipnorm=1.0), keras.losses.Huber())
    return model


def callbacks():
    return [
        keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=4),
        keras.callbacks.EarlyStopping(patience=10, restore_best_weights=True),
    ]
