# /// script
# dependencies = ["autograd>=1.7"]
# ///
"""A backend of your own: python -m bench verify --backend examples/autograd_backend.py:Autograd"""

import autograd.numpy as np
from autograd import value_and_grad

from backends.models import BETA_1, BETA_2

ACTIVATIONS = {"relu": lambda z: z * (z > 0), "tanh": np.tanh}
ACTIVATIONS["sigmoid"] = lambda z: 1 / (1 + np.exp(-z))
LOSSES = {"squared": np.square, "half-squared": lambda e: e * e / 2, "absolute": np.abs}


class Autograd:
    def __init__(self, task):
        self.net = task.model

    def reset(self, weights, seed):
        self.weights, self.steps, self.random = weights, 0, np.random.RandomState(seed)
        self.moments = [np.zeros((2, *weight.shape), np.float32) for weight in weights]

    def forward(self, weights, x, dropout=0.0):
        for kernel, bias in zip(weights[:-2:2], weights[1::2], strict=False):
            x = ACTIVATIONS[self.net.activation](x @ kernel + bias)
            x = x * (self.random.rand(*x.shape) >= dropout) / (1 - dropout) if dropout else x
        return (x @ weights[-2] + weights[-1])[:, 0]

    def loss(self, weights, x, y):
        return np.mean(LOSSES[self.net.loss](self.forward(weights, x, self.net.dropout) - y))

    def step(self, x, y):
        net, self.steps = self.net, self.steps + 1
        loss, gradients = value_and_grad(self.loss)(self.weights, x, y)
        for weight, gradient, (m, v) in zip(self.weights, gradients, self.moments, strict=True):
            gradient = gradient + net.weight_decay * weight
            if net.optimizer == "sgd":
                change = m[:] = net.momentum * m + gradient
            else:
                m += (1 - BETA_1) * (gradient - m)
                v += (1 - BETA_2) * (gradient**2 - v)
                scale = np.sqrt(v / (1 - BETA_2**self.steps)) + net.epsilon
                change = m / (1 - BETA_1**self.steps) / scale
            weight -= net.learning_rate * change
        return loss * len(y)

    def fit(self, x, y, orders, on_epoch):
        for order in orders:
            batches = np.split(order, range(self.net.batch_size, len(x), self.net.batch_size))
            on_epoch(sum(self.step(x[rows], y[rows]) for rows in batches) / len(x))

    def predict(self, x):
        return self.forward(self.weights, x)

    def synchronize(self):
        pass

    def device(self):
        return "cpu"
