"""A built-in network as plain JAX functions, with its optimiser."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from backends.dropout import TABLE_ROWS, mask_shapes, mask_table, n_picks
from backends.flat import unflatten
from backends.models import BETA_1, BETA_2, Network
from backends.precision import PRECISION
from backends.protocol import Task

_WORTH_TRANSPOSING = 2**19  # multiplications
_FITS_THE_CACHE = 2**16  # numbers; copying more costs more than it saves


def _product(x: Any, kernel: Any) -> Any:
    # On a CPU, XLA has bfloat16 kernels only for products that are summed in float32.
    return jnp.matmul(x, kernel, preferred_element_type=jnp.float32)


def _transposed_gradients(saved: Any, gradient: Any) -> Any:
    """XLA's fastest CPU kernel takes no transposed left side, so this one is copied first."""
    x, kernel = saved
    return gradient @ kernel.T, jax.lax.optimization_barrier(x.T) @ gradient


def _bf16_gradients(saved: Any, gradient: Any) -> Any:
    """The gradient of a float32 sum is float32, and would raise both products to that."""
    (x, kernel), gradient = saved, gradient.astype(jnp.bfloat16)
    return _product(gradient, kernel.T).astype(x.dtype), _product(x.T, gradient).astype(x.dtype)


def _product_with(gradients: Any) -> Any:
    product = jax.custom_vjp(_product)
    product.defvjp(lambda *inputs: (_product(*inputs), inputs), gradients)
    return product


_transposing = _product_with(_transposed_gradients)
_plain = _product_with(_bf16_gradients) if PRECISION == "bf16" else _product


class Dense:
    def __init__(self, task: Task[Network]) -> None:
        self._task, self._network, network = task, task.model, task.model
        plain = (task.loop, task.device, PRECISION) == ("tuned", "cpu", "float32")
        self._transposes = plain and hasattr(jax.lax, "optimization_barrier")
        self.optimizer = (
            optax.adam(network.learning_rate, BETA_1, BETA_2, network.epsilon)
            if network.optimizer == "adam"
            else optax.sgd(network.learning_rate, network.momentum or None)
        )
        if network.weight_decay:
            decay = optax.add_decayed_weights(network.weight_decay)
            self.optimizer = optax.chain(decay, self.optimizer)

    def _masks(self, key: Any, n_rows: int) -> list[Any]:
        network, shapes = self._network, mask_shapes(self._network, n_rows)
        if self._task.loop == "stock":
            keys = zip(jax.random.split(key, len(shapes)), shapes, strict=True)
            return [jax.random.bernoulli(key, 1 - network.dropout, shape) for key, shape in keys]
        with jax.threefry_partitionable(False):  # which would throw half of the bits away
            words = jax.random.bits(key, (n_picks(network, n_rows) // 2,), jnp.uint32)
        picks = words.view(jnp.uint16).astype(jnp.int32) & (TABLE_ROWS - 1)
        kept = jnp.asarray(mask_table(network.dropout) > 0).at[picks].get(mode="promise_in_bounds")
        return unflatten(kept.reshape(-1), shapes)

    def _dense(self, x: Any, kernel: Any, bias: Any) -> Any:
        pays = len(x) * kernel.size >= _WORTH_TRANSPOSING and x.size <= _FITS_THE_CACHE
        multiply = _transposing if self._transposes and pays else _plain
        return (multiply(x, kernel) + bias).astype(x.dtype)

    def forward(self, weights: Any, x: Any, key: Any) -> Any:
        network, masks = self._network, [] if key is None else self._masks(key, len(x))
        if PRECISION == "bf16":  # the stored weights, their gradients and the loss stay in float32
            weights, x = jax.tree_util.tree_map(lambda a: a.astype(jnp.bfloat16), (weights, x))
        for i in range(len(network.hidden)):
            x = getattr(jax.nn, network.activation)(self._dense(x, *weights[2 * i : 2 * i + 2]))
            x = jnp.where(masks[i], x / (1 - network.dropout), 0) if masks else x
        return self._dense(x, *weights[-2:])[:, 0]

    def _loss(self, weights: Any, x: Any, y: Any, key: Any) -> Any:
        errors = self.forward(weights, x, key) - y
        if self._network.loss == "absolute":
            return jnp.mean(errors * jnp.sign(errors))  # the gradient of `abs` at 0 would be 1
        return jnp.mean(errors**2) * self._network.loss_scale

    def step(self, state: Any, x: Any, y: Any) -> Any:
        weights, moments, key, total = state
        key, now = jax.random.split(key) if self._network.dropout else (key, None)
        loss, gradients = jax.value_and_grad(self._loss)(weights, x, y, now)
        updates, moments = self.optimizer.update(gradients, moments, weights)
        return optax.apply_updates(weights, updates), moments, key, total + loss * len(y)
