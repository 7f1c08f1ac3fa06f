"""What an adapter implements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from numpy.typing import NDArray

from backends.inputs import Inputs
from backends.models import Model

Array = NDArray[Any]
Orders = Sequence[Array]  # for each epoch, the rows in the order to use
OnEpoch = Callable[[float], None]
Kind = TypeVar("Kind", bound=Model, covariant=True)


class Unsupported(Exception):
    """This loop cannot take this model. The message says why."""


@dataclass(frozen=True, kw_only=True)
class Task(Generic[Kind]):
    """All that a regressor is constructed from. Every `fit` gets data of this shape."""

    model: Kind
    n_rows: int
    inputs: Inputs
    loop: str = "tuned"
    device: str = "cpu"  # or "gpu": the process sees only the one it is to use
    shuffle: bool = True  # False asks a stock loop, which ignores `orders`, for rows in order
    verifying: bool = False  # a user's network then trains without dropout, and with our ε
    dense_gradients: bool = False  # and an embedding's gradients are summed before the update
    rounds: int | None = None  # of a booster, in place of its own

    @property
    def n_features(self) -> int:
        return self.inputs.n_features


class Regressor(Protocol):
    """One case in one framework. It is constructed from a `Task` and never reads a clock.

    These members are optional:

    - `peak_gpu_mb()` gives the most GPU memory in use, or None.
    - `n_parameters()` counts the parameters of a model that is not a `Network`, or gives None.
    - `layers()` gives the name, kind and number of parameters of each layer of such a model.
    - `chosen_params()` gives the settings that a search within the model chose.
    - `prediction_calls(x)` gives, by name, functions that predict those rows: the usual call
      first, and the native one last. Without it `predict` is timed.
    - `precision()` says what it is seen to compute in, where the adapter declares `precisions`.
    - `is_cpu_build()`, a static method, says that the installed framework has no GPU support.
    - `takes_validation = True` has `fit` called with `validation=(x, y)`. Without it, a model that
      trains itself is given those rows to train on.
    - `epsilon_before_correction = True` declares that the framework's Adam adds ε before it
      corrects the second moment's bias, where the paper adds it after.
    """

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        """Start afresh, with no retracing, from each layer's (inputs, outputs) matrix and bias."""

    def fit(self, x: Array, y: Array, orders: Orders, on_epoch: OnEpoch) -> None:
        """Train one epoch for each of `orders`, and call `on_epoch` with each one's mean loss."""

    def predict(self, x: Array) -> Array:
        """One value per row. It is also called from within `on_epoch`."""

    def synchronize(self) -> None:
        """Wait for pending work."""

    def device(self) -> str:
        """Where the weights are: "cpu" or "gpu"."""


Adapter = Callable[[Task[Any]], Regressor]
