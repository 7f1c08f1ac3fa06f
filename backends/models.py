"""What is trained, described without a framework."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Literal

# Adam's decay rates. Keras and MXNet round them to float32, so every backend gets those values.
BETA_1 = 0.8999999761581421
BETA_2 = 0.9990000128746033


@dataclass(frozen=True, kw_only=True)
class Network:
    """Dense layers, each followed by the activation and dropout, then one linear output."""

    hidden: tuple[int, ...]
    activation: Literal["relu", "tanh", "sigmoid"] = "relu"
    dropout: float = 0.0
    init: Literal["glorot", "he", "uniform"] = "glorot"
    init_scale: float = 0.1  # the bound of `uniform`
    loss: Literal["squared", "half-squared", "absolute"] = "squared"
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: float = 1e-3
    epsilon: float = 1e-7  # Adam only
    momentum: float = 0.0  # SGD only
    weight_decay: float = 0.0  # times each weight and bias, added to its gradient
    epochs: int = 50
    batch_size: int = 32

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "learning_rate", "epsilon", "init_scale"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be above 0")
        for name in ("dropout", "momentum", "weight_decay"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 0 and below 1")
        if min(self.hidden, default=1) < 1:
            raise ValueError("every hidden layer needs 1 unit or more")

    def layers(self, n_features: int) -> list[tuple[int, int]]:
        """Each layer's inputs and outputs, the output layer included."""
        sizes = [n_features, *self.hidden, 1]
        return [(sizes[i], sizes[i + 1]) for i in range(len(sizes) - 1)]

    def parameters(self, n_features: int) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in self.layers(n_features))


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """A scikit-learn-compatible estimator, fitted once in float64."""

    estimator: str  # the class's import path, such as "xgboost.XGBRegressor"
    params: dict[str, Any] = field(default_factory=dict)
    requirements: tuple[str, ...] = ()
