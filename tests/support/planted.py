# /// script
# dependencies = ["autograd>=1.7"]
# ///
"""The example of a backend, with one mistake planted in each subclass."""

import runpy
from dataclasses import replace
from pathlib import Path

import autograd.numpy as np

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/autograd_backend.py"))


class Sound(EXAMPLE["Autograd"]):
    pass


class HalvedLoss(Sound):
    def loss(self, weights, x, y):
        return super().loss(weights, x, y) / 2


class BroadcastTarget(Sound):
    def loss(self, weights, x, y):
        return super().loss(weights, x, y[:, None])


class DecoupledDecay(Sound):
    def __init__(self, task):
        self.net, self.decay = replace(task.model, weight_decay=0), task.model.weight_decay

    def step(self, x, y):
        loss = super().step(x, y)
        for weight in self.weights:
            weight *= 1 - self.net.learning_rate * self.decay
        return loss


class BiasesExempt(Sound):
    def loss(self, weights, x, y):
        squares = sum(np.sum(bias**2) for bias in weights[1::2])
        return super().loss(weights, x, y) - self.net.weight_decay / 2 * squares


class DroppedLastBatch(Sound):
    def step(self, x, y):
        return super().step(x, y) if len(y) == self.net.batch_size else 0.0


class LeakingWarmUp(Sound):
    def reset(self, weights, seed):
        super().reset(getattr(self, "weights", weights), seed)


class WrongRate(Sound):
    def forward(self, weights, x, dropout=0.0):
        return super().forward(weights, x, dropout / 2)


class Unscaled(Sound):
    def forward(self, weights, x, dropout=0.0):
        weights = [w * (1 - dropout) if i and i % 2 == 0 else w for i, w in enumerate(weights)]
        return super().forward(weights, x, dropout)


class StaleMask(Sound):
    def step(self, x, y):
        self.random.seed(0)
        return super().step(x, y)


class DropsAtPrediction(Sound):
    def predict(self, x):
        return self.forward(self.weights, x, self.net.dropout)
