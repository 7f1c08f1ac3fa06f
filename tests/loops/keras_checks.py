"""A Keras recipe against `fit`."""

import csv
import gc
import os
import random
import tempfile
from pathlib import Path

from checks import N_DRAWS, NAMES, main, rss_mb, train, train_saying  # isort: split

import keras
import numpy as np
from keras import callbacks, layers, ops, optimizers
from numpy.testing import assert_allclose

CLOSE = {"rtol": 1e-4, "atol": 1e-4}
X = np.random.RandomState(0).randn(70, 4).astype("float32") * 2 + 1
CODES = np.random.RandomState(1).randint(0, 5, (70, 1))
Y = (np.sin(X[:, :1]) + X[:, 1:2] / 3 + CODES / 4).astype("float32")
BRIEFLY = {"epochs": 3, "batch_size": 16, "shuffle": False}

# A small ε would turn the rounding error of a gradient that is zero into a step.
OPTIMIZERS = [
    lambda: optimizers.Adam(0.03, epsilon=1e-3),
    lambda: optimizers.AdamW(0.03, weight_decay=0.2, epsilon=1e-3, global_clipnorm=0.5),
    lambda: optimizers.SGD(0.03, momentum=0.9, nesterov=True, clipvalue=0.3),
    lambda: optimizers.RMSprop(0.01, epsilon=1e-3, use_ema=True, ema_momentum=0.7),
    lambda: optimizers.Adam(0.03, epsilon=1e-3, amsgrad=True, gradient_accumulation_steps=2),
    lambda: optimizers.SGD(0.03, momentum=0.5, use_ema=True, ema_overwrite_frequency=3),
]


class Meddling(callbacks.Callback):
    """Predicts, evaluates and sets weights between epochs."""

    def __init__(self, x, y):
        super().__init__()
        self.rows = x, y

    def on_epoch_end(self, epoch, logs):
        logs["mean"] = keras.tree.flatten(self.model.predict(self.rows[0], verbose=0))[0].mean()
        logs["again"] = self.model.evaluate(*self.rows, verbose=0, return_dict=True)["loss"]
        self.model.set_weights([0.95 * weight for weight in self.model.get_weights()])


def drawn(seed, folder):
    """A model, and all arguments of `fit`. Neighbouring seeds differ in each choice."""
    draw, form = random.Random(seed), ("array", "list", "dict")[seed % 3]
    keras.utils.set_random_seed(seed)
    numbers = keras.Input((4,), name="numbers")
    normalization = layers.Normalization()
    normalization.adapt(X * draw.uniform(0.5, 2))
    inputs, x, hidden = numbers, X, normalization(numbers)
    if form != "array":
        codes = keras.Input((1,), dtype="int32", name="codes")
        hidden = ops.concatenate([hidden, layers.Embedding(5, 2)(codes)[:, 0]], 1)
        inputs, x = [numbers, codes], [X, CODES]
        if form == "dict":
            inputs, x = {"numbers": numbers, "codes": codes}, {"numbers": X, "codes": CODES}
    hidden = layers.Dense(6, "tanh", kernel_regularizer=draw.choice([None, "l2"]))(hidden)
    if draw.random() < 0.5:
        hidden = layers.BatchNormalization(momentum=0.8)(hidden)
    outputs, y, loss, metrics = layers.Dense(1, name="a")(hidden), Y, "huber", ["mae"]
    if seed % 4 == 1:
        outputs, y = {"a": outputs, "b": layers.Dense(2, name="b")(hidden)}, {"a": Y, "b": X[:, :2]}
        loss, metrics = {"a": "mse", "b": "huber"}, {"a": ["mae"]}
    model = keras.Model(inputs, outputs)
    weighted = {"weighted_metrics": ["mse"]} if y is Y else {}
    model.compile(OPTIMIZERS[seed % len(OPTIMIZERS)](), loss, metrics=metrics, **weighted)

    options = {"epochs": 7, "batch_size": draw.choice([7, 16, 100]), "shuffle": False}
    options["initial_epoch"] = draw.choice([0, 0, 1])
    if draw.random() < 0.5:
        options["sample_weight"] = np.linspace(0.2, 2, 70)
    if draw.random() < 0.5:
        options["validation_split"] = 0.2
    else:
        options["validation_data"] = keras.tree.map_structure(lambda array: -array[:40] % 4, (x, y))
    every = [
        callbacks.EarlyStopping(min_delta=0.03, patience=2, restore_best_weights=True),
        callbacks.ReduceLROnPlateau(factor=0.3, min_delta=0.1, patience=1),
        callbacks.LearningRateScheduler(lambda epoch, rate: rate * 0.8),
        callbacks.ModelCheckpoint(folder / "{epoch}.keras", save_best_only=True),
        callbacks.CSVLogger(folder / "log.csv"),
        Meddling(x, y),
    ]
    options["callbacks"] = [c for i, c in enumerate(every) if i == seed % 6 or draw.random() < 0.3]
    return model, x, y, options


def assert_alike(model, expected, told=""):
    assert model.history.epoch == expected.history.epoch, told
    assert model.history.history.keys() == expected.history.history.keys(), told
    for name, values in expected.history.history.items():
        assert_allclose(model.history.history[name], values, **CLOSE, err_msg=f"{told} {name}")
    for found, wanted in zip(model.get_weights(), expected.get_weights(), strict=True):
        assert_allclose(found, wanted, **CLOSE, err_msg=told)


def written(folder):
    """The files' names, and the log's figures."""
    log = folder / "log.csv"
    rows = list(csv.reader(log.read_text().splitlines())) if log.exists() else [[]]
    return sorted(file.name for file in folder.iterdir()), rows[0], np.array(rows[1:], float)


def check_drawn_trainings_end_as_under_fit():
    for seed in range(N_DRAWS):
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            expected, x, y, options = drawn(seed, Path(one))
            expected.fit(x, y, verbose=0, **options)
            model, x, y, options = drawn(seed, Path(other))
            train(model, x, y, **options)
            assert_alike(model, expected, f"seed {seed}")
            found, wanted = written(Path(other)), written(Path(one))
            assert found[:2] == wanted[:2]
            assert_allclose(found[2], wanted[2], **CLOSE)


class Scaled(layers.Layer):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def call(self, x):
        return x * self.factor


def small(closure=1.0, attribute=1.0, spread=1.0, optimizer=OPTIMIZERS[0]):
    keras.utils.set_random_seed(0)
    normalization = layers.Normalization(mean=[0.0] * 4, variance=[spread] * 4)
    middle = [normalization, layers.Lambda(lambda x: x * closure), Scaled(attribute)]
    model = keras.Sequential([keras.Input((4,)), *middle, layers.Dense(1)])
    model.compile(optimizer(), "mse")
    return model


def check_models_that_look_alike_each_train_right():
    train(small(), X, Y, **BRIEFLY)
    for difference in ({"closure": 2.0}, {"attribute": 2.0}, {"spread": 4.0}):
        model, expected = small(**difference), small(**difference)
        train(model, X, Y, **BRIEFLY)
        expected.fit(X, Y, verbose=0, **BRIEFLY)
        assert_alike(model, expected, str(difference))


def check_a_new_model_of_a_known_kind_does_not_compile_again():
    if kept := NAMES.get("_compiled") or NAMES.get(
        "_first_of_its_kind"
    ):  # PyTorch compiles nothing
        train(small(), X, Y, **BRIEFLY)
        before = kept.cache_info()
        train(small(optimizer=lambda: optimizers.Adam(0.5, epsilon=1e-3)), X, Y, **BRIEFLY)
        assert (kept.cache_info().hits, kept.cache_info().misses) == (
            before.hits + 1,
            before.misses,
        )


def check_what_it_cannot_honour_goes_to_fit_with_one_line():
    batches = []
    hook = callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: batches.append(batch))
    logs, said = train_saying(small(), X, Y, callbacks=[hook], **BRIEFLY)
    assert said == "Training with model.fit, since LambdaCallback is called for each batch.\n"
    assert (len(logs), len(batches)) == (3, 15)
    logs, said = train_saying(small(), ((X, Y) for _ in range(2)))
    assert len(logs) == 1 and "the data hold a generator" in said


def check_leaving_early_still_applies_the_moving_average():
    def leave(epoch, logs):
        raise KeyboardInterrupt

    model, expected = (small(optimizer=OPTIMIZERS[3]) for _ in range(2))
    expected.fit(X, Y, verbose=0, **BRIEFLY | {"epochs": 1})
    try:
        train(model, X, Y, callbacks=[callbacks.LambdaCallback(on_epoch_end=leave)], **BRIEFLY)
    except KeyboardInterrupt:
        assert_allclose(model.get_weights()[-2], expected.get_weights()[-2], **CLOSE)
    else:
        raise AssertionError("the interrupt was swallowed")


def check_memory_stays_level():
    def used_after(n_models):
        for _ in range(n_models):
            train(small(), X, Y, batch_size=35)
        gc.collect()
        return rss_mb()

    n_models = int(os.environ.get("N_MODELS", "30"))
    before = used_after(10)
    growth = (used_after(n_models) - before) / n_models
    assert growth < 0.15, f"{growth:.2f} MB for each model"


main(globals())
