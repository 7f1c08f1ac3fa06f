"""A network trained in float64 NumPy, sharing no arithmetic with any adapter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from backends.models import BETA_1, BETA_2, Network
from backends.protocol import Array

type _Function = Callable[[Array], Array]

# Each activation, and its derivative in terms of its output.
_ACTIVATIONS: dict[str, tuple[_Function, _Function]] = {
    "relu": (lambda z: np.maximum(z, 0), lambda h: h > 0),
    "tanh": (np.tanh, lambda h: 1 - h * h),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda h: h * (1 - h)),
}
_LOSS_SLOPES: dict[str, _Function] = {
    "squared": lambda e: 2 * e,
    "half-squared": lambda e: e,
    "absolute": np.sign,
}


@dataclass
class Reference:
    network: Network
    weights: list[Array]
    # How near training came to a kink of ReLU or of the absolute loss. There a rounding error
    # switches a gradient on or off, and any float32 framework may part ways with float64.
    margin: float = np.inf

    def _outputs(self, x: Array) -> list[Array]:
        """The input, then each layer's output."""
        activate = _ACTIVATIONS[self.network.activation][0]
        outputs = [x.astype(np.float64)]
        for i in range(0, len(self.weights) - 2, 2):
            z = outputs[-1] @ self.weights[i] + self.weights[i + 1]
            if self.network.activation == "relu":
                self.margin = min(self.margin, float(np.abs(z[z != 0]).min(initial=np.inf)))
            outputs.append(activate(z))
        return [*outputs, outputs[-1] @ self.weights[-2] + self.weights[-1]]

    def predict(self, x: Array) -> Array:
        return Reference(self.network, self.weights)._outputs(x)[-1][:, 0]

    def gradients(self, x: Array, y: Array) -> list[Array]:
        *inputs, predicted = self._outputs(x)
        errors = predicted - y[:, None]
        if self.network.loss == "absolute":
            self.margin = min(self.margin, float(np.abs(errors).min()))
        slope = _LOSS_SLOPES[self.network.loss](errors) / len(y)
        gradients: list[Array] = []
        for layer in reversed(range(len(inputs))):
            gradients[:0] = [inputs[layer].T @ slope, slope.sum(axis=0)]
            slope = slope @ self.weights[2 * layer].T
            slope *= _ACTIVATIONS[self.network.activation][1](inputs[layer])
        decay = self.network.weight_decay
        return [g + decay * w for g, w in zip(gradients, self.weights, strict=True)]


def train(
    network: Network,
    weights: Sequence[Array],
    x: Array,
    y: Array,
    orders: Array,
    *,
    epsilon_before_correction: bool = False,
) -> Reference:
    """Dropout is ignored."""
    reference = Reference(network, [weight.astype(np.float64) for weight in weights])
    moments = [np.zeros((2, *weight.shape)) for weight in weights]
    size = network.batch_size
    batches = [order[start : start + size] for order in orders for start in range(0, len(x), size)]
    for step, rows in enumerate(batches, start=1):
        gradients = reference.gradients(x[rows], y[rows])
        for weight, gradient, (m, v) in zip(reference.weights, gradients, moments, strict=True):
            if network.optimizer == "sgd":
                m[:] = network.momentum * m + gradient
                weight -= network.learning_rate * m
                continue
            m[:] = BETA_1 * m + (1 - BETA_1) * gradient
            v[:] = BETA_2 * v + (1 - BETA_2) * gradient**2
            correction = (1 - BETA_2**step) ** 0.5
            epsilon = network.epsilon / (correction if epsilon_before_correction else 1)
            rate = network.learning_rate / (1 - BETA_1**step)
            weight -= rate * m / (np.sqrt(v) / correction + epsilon)
    return reference
