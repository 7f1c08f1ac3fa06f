"""A small training with a known outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from backends.models import Model
from backends.protocol import Array
from bench.verification.tolerances import Tolerance


@dataclass(frozen=True, kw_only=True)
class Agreement:
    deviation: float
    fault: str | None = None


@dataclass(frozen=True, kw_only=True)
class Probe:
    model: Model
    weights: Sequence[Array]
    orders: Array
    x_train: Array
    y_train: Array
    x_test: Array
    judge: Callable[[Array, Tolerance], Agreement]  # given the predictions for `x_test`
