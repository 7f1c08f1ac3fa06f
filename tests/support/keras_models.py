"""Keras models that are awkward for a loop, each in its own way."""

import keras
import numpy as np
from keras import layers, ops


def _stack(n, *hidden):
    return keras.Sequential([keras.Input((n,)), *hidden, layers.Dense(1)])


def _compiled(model, optimizer, **options):
    model.compile(optimizer, "huber", **options)
    return model


class Awkward(keras.Model):
    """Subclassed, with an embedding, frozen, shared and unused layers, and a vector as output."""

    def __init__(self):
        super().__init__()
        self.embedding, self.frozen = layers.Embedding(2, 3), layers.Dense(8, trainable=False)
        self.shared = layers.Dense(
            8, "tanh", kernel_regularizer="l2", kernel_constraint=keras.constraints.MaxNorm(0.5)
        )
        self.norm, self.dropout = layers.BatchNormalization(momentum=0.8), layers.Dropout(0.2)
        self.unused, self.head = self.add_weight((2,), "ones"), layers.Dense(1)

    def call(self, x, training=False):
        x = ops.concatenate([x, self.embedding(ops.cast(x[:, 0] > 0, "int32"))], 1)
        x = self.shared(self.dropout(self.norm(self.shared(self.frozen(x)))))
        self.add_loss(0.1 * ops.mean(x**2))
        return self.head(x)[:, 0]


def awkward(n):
    return Awkward()


def scheduled(n):
    """Already compiled, with clipping, a schedule and a metric."""
    rate = keras.optimizers.schedules.ExponentialDecay(0.02, 5, 0.5)
    optimizer = keras.optimizers.AdamW(rate, weight_decay=0.3, global_clipnorm=0.3)
    model = _stack(n, layers.Dense(8), layers.BatchNormalization(), layers.Activation("gelu"))
    return _compiled(model, optimizer, metrics=["mae"])


def clipped(n):
    optimizer = keras.optimizers.SGD(0.1, momentum=0.9, clipnorm=0.1, use_ema=True)
    return _compiled(_stack(n, layers.Dense(8, "tanh")), optimizer)


def exempt(n):
    optimizer = keras.optimizers.AdamW(0.02, weight_decay=2.0)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    return _compiled(_stack(n, layers.Dense(8, "tanh", bias_initializer="ones")), optimizer)


class OwnStep(keras.Sequential):
    def train_step(self, *arguments):
        *state, (x, y) = arguments  # only JAX passes a state
        return super().train_step(*state, (x, 2 * y))


def own_step(n):
    return OwnStep([keras.Input((n,)), layers.Dense(8, "tanh"), layers.Dense(1)])


class Branch(layers.Layer):
    def call(self, x):
        return x if ops.mean(x) > 0 else -x

    def compute_output_shape(self, shape):
        return shape


def branching(n):
    return _compiled(_stack(n, layers.Dense(8), Branch()), "adam", run_eagerly=True)


def branching_unannounced(n):
    return _stack(n, layers.Dense(8), Branch())


def seeded(n):
    """Its first weights follow NumPy's seed, so a script of the user's can have the same ones."""
    model = _stack(n, layers.Dense(8), layers.BatchNormalization(), layers.Dropout(0.2))
    for weight in model.trainable_weights:
        weight.assign(np.random.normal(0, 0.3, weight.shape))
    return model


def reseeding(n):
    keras.utils.set_random_seed(7)
    starts = keras.initializers.HeNormal(seed=1), "orthogonal", "truncated_normal"
    return _stack(n, *(layers.Dense(8, "tanh", kernel_initializer=start) for start in starts))


def needs_tensorflow(n):
    import tensorflow as tf

    return _stack(n, layers.Dense(8, tf.nn.tanh))


class Noise(layers.Layer):
    def call(self, x, training=False):
        return x * np.random.uniform(0.5, 1.5) if training else x


def noisy(n):
    return _stack(n, layers.Dense(8), Noise())


def two_outputs(n):
    return keras.Sequential([keras.Input((n,)), layers.Dense(2)])


def embedded(n):
    """Each batch repeats an index."""
    inputs = keras.Input((n,))
    vectors = layers.Embedding(2, 4)(ops.cast(inputs[:, 0] > 0, "int32"))
    model = keras.Model(inputs, layers.Dense(1)(ops.concatenate([inputs, vectors], 1)))
    return _compiled(model, keras.optimizers.AdamW(0.02))


def paired(n_numbers, cardinalities):
    inputs = [keras.Input((n_numbers,)), keras.Input((len(cardinalities),), dtype="int32")]
    vectors = layers.Flatten()(layers.Embedding(max(cardinalities), 2)(inputs[1]))
    return keras.Model(inputs, layers.Dense(1)(ops.concatenate([inputs[0], vectors], 1)))


def watchful():
    return [keras.callbacks.ReduceLROnPlateau(patience=1, min_delta=99)]


def impatient():
    return [keras.callbacks.EarlyStopping(patience=2, min_delta=99)]


def nothing():
    pass
