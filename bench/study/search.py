"""A model's search space, and the model that one of its settings gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import msgspec

from backends.models import Model, Network
from bench.core.errors import BenchError
from bench.study.decode import decode

_FIXED = {"kind", "code", "python", "requirements", "params", "search", "callbacks"}

# After the space for an MLP of Gorishniy et al. (2021), as pytabkit has it: with ranges moved
# to suit small tables, and with the activation and the batch size added.
NETWORK_SPACE: dict[str, Any] = {
    "hidden": [[64] * 2, [64] * 3, [128] * 2, [128] * 3],
    "activation": ["relu", "tanh", "sigmoid"],
    "dropout": [0.0, 0.0, 0.0, 0.1],  # mostly none
    "learning_rate": {"low": 2e-3, "high": 2e-2, "log": True},
    "weight_decay": {"low": 1e-8, "high": 1e-4, "log": True},
    "batch_size": [32, 64, 128],
}


@dataclass(frozen=True, kw_only=True)
class Range:
    """Of whole numbers, if both ends are."""

    low: int | float
    high: int | float
    log: bool = False

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise ValueError("low must be below high, and both finite")
        if self.log and self.low <= 0:
            raise ValueError("low must be above 0 on a log scale")


def space_of(model: Model) -> dict[str, Any]:
    return model.search or (NETWORK_SPACE if isinstance(model, Network) else {})


def with_setting(model: Model, values: Mapping[str, Any], source: str = "A search") -> Model:
    """A value goes to the training setting of its name, and to `params` where there are any."""
    table = msgspec.to_builtins(model) | {"search": {}}
    own = {each.name for each in fields(model)} - _FIXED if model.has_loops else set()  # type: ignore[arg-type]
    if "params" in table:
        table["params"] = model.keywords | dict(values)
        values = {name: value for name, value in values.items() if name in own}
    return decode(table | dict(values), type(model), source)


def check_space(model: Model, place: str) -> None:
    """Each choice, and both ends of each range, must give a valid model."""
    for name, space in model.search.items():
        where = f"{place}.search.{name}"
        if isinstance(space, dict):
            found = decode(space, Range, where)
            space = [found.low, found.high]
        if not (isinstance(space, list | tuple) and space):
            raise BenchError(f"{where} must be a list of choices, or {{ low = ..., high = ... }}.")
        for value in space:
            with_setting(model, {name: value}, where)
