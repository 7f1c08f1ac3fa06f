"""The record of one training."""

from typing import Any, Literal

from msgspec import Struct

type Status = Literal["ok", "diverged", "failed", "timeout", "unavailable"]


class Trial(Struct, frozen=True, kw_only=True, tag="trial", omit_defaults=True):
    """One training of a case with one seed. Measurements are present when `status` is "ok"."""

    case: int
    seed: int
    status: Status
    reason: str | None = None
    machine: str  # a `Machine.name`
    n_train: int = 0  # rows fitted
    n_validation: int = 0
    n_test: int = 0
    n_features: int = 0
    metrics: dict[str, float] = {}  # by name; what was not measured is absent
    wild_row: str | None = None  # names a test row that makes most of the error
    calls: tuple[str, ...] = ()  # the names of the usual and the native way to predict
    tuned_params: dict[str, Any] | None = None  # that a search chose; empty for the default ones
    layers: tuple[tuple[str, str, int], ...] = ()  # a user's network's: name, kind and parameters
    # By epoch. These stay last, so that a reader of many runs can cut them off unparsed.
    epoch_s: tuple[float, ...] = ()
    losses: tuple[float, ...] = ()  # in the scaled target's units
    validation_losses: tuple[float, ...] = ()
    validation_errors: tuple[float, ...] = ()  # RMSE over the target's deviation
