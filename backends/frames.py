"""A DataFrame as plain arrays, which cross to a worker whatever its version of pandas."""

from dataclasses import dataclass
from typing import Any

from backends.protocol import Array


@dataclass(frozen=True, kw_only=True)
class FrameColumn:
    name: str
    values: Array  # numbers, booleans or datetime64; with `levels`, places in it, -1 for missing
    levels: tuple[str | int | float, ...] | None = None
    categorical: bool = False  # whether levels become pandas's `category`, or else plain text


@dataclass(frozen=True)
class Frame:
    columns: tuple[FrameColumn, ...]

    def to_pandas(self) -> Any:
        import pandas as pd  # only a model that asks for a frame needs it

        def series(column: FrameColumn) -> Any:
            if column.levels is None:
                return column.values
            names: Any = pd.Index(column.levels)
            levels = pd.Categorical.from_codes(column.values, names)
            return levels if column.categorical else levels.astype(object)

        return pd.DataFrame({column.name: series(column) for column in self.columns}, copy=False)
