"""The definition of a dataset: a `[datasets.NAME]` table of a study file."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from bench.core.scaling import FeatureScaling, Scaling, TargetScaling
from bench.core.shipped import DATASETS

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class OwnScaling:
    features: FeatureScaling | None = None  # None: as for any other network
    target: TargetScaling = "standard"


@dataclass(frozen=True, kw_only=True)
class Own:
    """A dataset's own network, and the settings that it gets on this dataset alone."""

    model: str = "relu-100x3"
    overrides: dict[str, Any] = field(default_factory=dict)  # fields of the network
    scaling: OwnScaling = OwnScaling()


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A table, its target and its preprocessing."""

    file: str | None = None
    generator: Literal["friedman"] | None = None
    rows: int | None = None  # how many rows to generate, or to draw from the file
    target: str | None = None

    # Reading. None leaves the matter to the file's contents.
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    skip_rows: int = 0
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()

    # Columns.
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    max_levels: int = 100  # the most inputs that one category becomes
    log_features: float | None = None  # c in log(c + x)
    log_columns: tuple[str, ...] = ()  # empty: every number
    log_target: float | None = None
    memory_limit_mb: float | None = None  # of the encoded table

    # The split.
    split: Literal["random", "time"] = "random"
    time_column: str | None = None  # dates each row, whether or not it is a feature
    group: str | None = None  # rows with one value of this column stay on one side
    split_seed: int | None = None  # fixes the test rows, whatever the trial's seed
    test_size: float = 0.2
    validation_size: float = 0.2  # of the rows that are not test rows
    test_file: str | None = None

    own: Own = Own()
    description: str = ""
    credit: str = ""
    caveat: str = ""  # a warning that goes with every result on the dataset

    def __post_init__(self) -> None:
        fixed = self.test_file is not None or self.split == "time"
        rules = {
            "test_size": (0 < self.test_size < 1, "a fraction above 0 and below 1, such as 0.2"),
            "validation_size": (0 <= self.validation_size < 1, "a fraction below 1, such as 0.2"),
            "rows": (self.rows is None or self.rows > 0, "at least 1"),
            "skip_rows": (self.skip_rows >= 0, "0 or more"),
            "max_levels": (self.max_levels >= 2, "at least 2"),
            "log_features": (math.isfinite(self.log_features or 0), "a finite number"),
            "log_target": (math.isfinite(self.log_target or 0), "a finite number"),
            "log_columns": (
                not self.log_columns or self.log_features is not None,
                "left out unless log_features is set",
            ),
            "memory_limit_mb": (
                self.memory_limit_mb is None or self.memory_limit_mb > 0,
                "above 0",
            ),
            "separator": (
                self.delimiter is None
                or (len(self.delimiter.encode()) == 1 and self.delimiter not in '"\r\n\0'),
                "one character, or comma, semicolon, tab or space",
            ),
            "generator": (not (self.generator and self.file), "left out where there is a file"),
            "split": (
                self.split == "random" or self.test_file is None,
                "left out where a test file gives the test rows",
            ),
            "split_seed": (
                self.split_seed is None or (0 <= self.split_seed < 2**32 and not fixed),
                "from 0 to 4294967295, and left out of a split by time or by a test file",
            ),
        }
        for name, (met, wanted) in rules.items():
            if not met:
                raise ValueError(f"{name} must be {wanted}; it is {getattr(self, name)!r}")

    @property
    def built_in(self) -> bool:
        """Whether the table is one that the product ships or generates, and not a user's."""
        if self.file is None:
            return self.generator is not None
        file = Path(self.file)
        return file.parent == DATASETS and file.with_name(f"{file.stem}.toml").is_file()

    def scaling_for(self, model_name: str, *, network: bool) -> Scaling:
        own = self.own.scaling if model_name == self.own.model else OwnScaling()
        usual: FeatureScaling = "robust" if network and not self.built_in else "standard"
        return Scaling(features=own.features or usual, target=own.target)

    @property
    def delimiter(self) -> str | None:
        """The separator as a character; a space stands for any run of whitespace."""
        return None if self.separator is None else SEPARATORS.get(self.separator, self.separator)
