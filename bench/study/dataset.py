"""The definition of a dataset: a `[datasets.NAME]` table of a study file."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Scaling:
    """How numbers are scaled before training, always from training rows alone."""

    features: Literal["standard", "none"] = "standard"
    target: Literal["standard", "minmax", "none"] = "standard"


@dataclass(frozen=True, kw_only=True)
class Own:
    """A dataset's own network, and the settings that it gets on this dataset alone."""

    model: str = "relu-100x3"
    overrides: dict[str, Any] = field(default_factory=dict)  # fields of the network
    scaling: Scaling = Scaling()


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A table, its target and its preprocessing."""

    file: str | None = None
    generator: Literal["friedman"] | None = None
    rows: int | None = None  # how many rows to generate, or to draw from the file
    target: str | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    test_size: float = 0.2
    validation_size: float = 0.2  # of the rows that are not test rows
    test_file: str | None = None
    own: Own = Own()
    description: str = ""
    credit: str = ""
    caveat: str = ""  # printed with every table that shows the dataset
