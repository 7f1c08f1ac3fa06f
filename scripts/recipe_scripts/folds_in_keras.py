"""Five folds by four learning rates, as a user would write it. Prints each training's seconds.

python folds_in_keras.py WAY MODEL [TRAININGS], where WAY is `recipe`, `fit` or `steps`.
"""

import itertools
import json
import sys
import time

way, name, *count = sys.argv[1:]
if way == "recipe":
    from recipe import train
import keras  # noqa: E402
import numpy as np  # noqa: E402
from keras import layers  # noqa: E402

random = np.random.RandomState(0)
numbers, codes = random.randn(1000, 12).astype("float32"), random.randint(0, 9, (1000, 1))
y = numbers[:, 0] * numbers[:, 1] + np.sin(numbers[:, 2:6].sum(1)) + codes[:, 0] / 9


def skip():
    """Batch normalisation, dropout and a skip connection."""
    inputs = keras.Input((12,))
    x = layers.Dense(64, "relu")(inputs)
    x = layers.Dense(32, "relu")(layers.Dropout(0.1)(layers.BatchNormalization()(x)))
    return keras.Model(inputs, layers.Dense(1)(layers.Concatenate()([x, inputs]))), numbers


def named():
    """Named inputs, adapted statistics and an embedding."""
    x = {"numbers": numbers, "codes": codes}
    inputs = {k: keras.Input(v.shape[1:], dtype=v.dtype.name, name=k) for k, v in x.items()}
    scale = layers.Normalization(mean=numbers[:800].mean(0), variance=numbers[:800].var(0))
    vectors = layers.Flatten()(layers.Embedding(9, 4)(inputs["codes"]))
    h = layers.Concatenate()([scale(inputs["numbers"]), vectors])
    return keras.Model(
        inputs, layers.Dense(1)(layers.Dense(48, "silu")(layers.Dense(48, "silu")(h)))
    ), x


seconds = []
settings = itertools.product(range(5), (1e-3, 2e-3, 4e-3, 8e-3))
for fold, rate in itertools.islice(settings, int(count[0]) if count else None):
    start = time.perf_counter()
    model, x = {"skip": skip, "named": named}[name]()
    steps = 25 if way == "steps" else 1  # a whole epoch
    model.compile(keras.optimizers.Adam(rate), "mse", steps_per_execution=steps)
    held = np.arange(1000) % 5 == fold
    fitted, validation = (
        keras.tree.map_structure(lambda a, r=r: a[r], (x, y)) for r in (~held, held)
    )
    callbacks = [
        keras.callbacks.EarlyStopping(patience=40, restore_best_weights=True),  # all do equal work
        keras.callbacks.ReduceLROnPlateau(patience=5),
    ]
    options = {"epochs": 40, "batch_size": 32, "validation_data": validation, "verbose": 0}
    (train if way == "recipe" else keras.Model.fit)(model, *fitted, callbacks=callbacks, **options)
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds))
