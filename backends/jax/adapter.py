# /// script
# [tool.bench]
# class = "JaxRegressor"
# imports = ["jax", "optax"]
# loops = ["stock", "tuned"]
# precisions = ["float32", "tf32", "bf16"]
# ///
"""JAX with optax."""

import os
from collections.abc import Sequence

from backends.jax.device import JaxDevice  # isort: split

import jax
import jax.numpy as jnp
import numpy as np

from backends.jax.loops import stock, tuned
from backends.jax.network import Dense
from backends.models import Network
from backends.precision import of_products
from backends.protocol import Array, OnEpoch, Orders, Task

if os.environ.get("BENCH_LOOP") == "tuned" and jax.__version_info__ >= (0, 4, 31):
    # XLA keeps to 256 bits even where the processor has more. Older releases lack the flag.
    os.environ["XLA_FLAGS"] = f"--xla_cpu_prefer_vector_width=512 {os.getenv('XLA_FLAGS', '')}"


class JaxRegressor(JaxDevice):
    def __init__(self, task: Task[Network]) -> None:
        self._mark_peak()
        self._task, self._model = task, Dense(task)
        forward, loop = self._model.forward, stock if task.loop == "stock" else tuned
        self._predict = jax.jit(lambda weights, x: forward(weights, x, None).astype(x.dtype))
        self._init = jax.jit(self._model.optimizer.init)
        self._epoch = loop.epoch_of(self._model.step, task.model.batch_size)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        on_device = jax.device_put(list(weights))
        self._state = (on_device, self._init(on_device), jax.random.key(seed))
        self._random = np.random.RandomState(seed)

    def fit(self, x: Array, y: Array, orders: Orders, on_epoch: OnEpoch) -> None:
        is_stock = self._task.loop == "stock"
        if not is_stock:
            x, y = jax.device_put((x, y))
        for order in orders:
            if is_stock and self._task.shuffle:
                order = self._random.permutation(len(x))
            state = self._epoch((*self._state, np.float32(0)), x, y, order)
            self._state = state[:3]
            on_epoch(float(state[3]) / len(x))

    def predict(self, x: Array) -> Array:
        return np.asarray(self._predict(self._state[0], x))

    def synchronize(self) -> None:
        jax.block_until_ready(self._state)

    def precision(self) -> str:
        x = jnp.zeros((1, self._task.n_features))
        computed = jax.eval_shape(self._model.forward, self._state[0], x, None).dtype
        return "bf16" if computed == jnp.bfloat16 else of_products(jnp.matmul)

    def device(self) -> str:
        return str(next(iter(self._state[0][0].devices())).platform)
