"""A small training with a known outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from backends.models import Baseline, Network
from backends.protocol import Array


@dataclass(frozen=True, kw_only=True)
class Judgement:
    deviation: float
    fault: str | None = None


@dataclass(frozen=True, kw_only=True)
class Probe:
    model: Network | Baseline
    weights: Sequence[Array]
    orders: Array
    x_train: Array
    y_train: Array
    x_test: Array
    judge: Callable[[Array], Judgement]  # given the predictions for `x_test`
