"""What a network of the user's is called with, which the signature of its `build` decides."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class InputColumn:
    name: str
    place: int
    cardinality: int | None = None  # of a category


@dataclass(frozen=True)
class Inputs:
    """A table's rows come as the `n_features` encoded inputs, and then each category's index."""

    n_features: int
    columns: tuple[InputColumn, ...] = ()
    form: Literal["features", "pair", "columns"] = "features"

    @classmethod
    def named_by(cls, build: Any, width: int, columns: tuple[InputColumn, ...]) -> "Inputs":
        n_features = width - sum(column.cardinality is not None for column in columns)
        columns = columns or tuple(InputColumn(f"x{i}", i) for i in range(width))
        names = set(inspect.signature(build).parameters if callable(build) else ())
        if "n_features" not in names and {"n_numbers", "cardinalities"} <= names:
            return cls(n_features, columns, "pair")
        if "n_features" not in names and "columns" in names:
            return cls(n_features, columns, "columns")
        return cls(n_features, columns)

    def _places(self, *, of_numbers: bool) -> list[int]:
        return [c.place for c in self.columns if (c.cardinality is None) == of_numbers]

    @property
    def arguments(self) -> tuple[tuple[int, ...], dict[str, Any]]:
        """For `build`: by position, and by name."""
        sizes = {column.name: column.cardinality for column in self.columns}
        if self.form == "pair":
            cardinalities = [size for size in sizes.values() if size is not None]
            n_numbers = len(sizes) - len(cardinalities)
            return (), {"n_numbers": n_numbers, "cardinalities": cardinalities}
        return ((), {"columns": sizes}) if self.form == "columns" else ((self.n_features,), {})

    def of(self, rows: NDArray[Any]) -> Any:
        if self.form == "pair":
            numbers, indices = (rows.take(self._places(of_numbers=n), 1) for n in (True, False))
            return numbers, indices.astype(np.int64)
        if self.form == "columns":
            return {
                c.name: rows[:, [c.place]].astype(np.int64 if c.cardinality else rows.dtype)
                for c in self.columns
            }
        return np.ascontiguousarray(rows[:, : self.n_features])

    def zeros(self, n_rows: int) -> Any:
        return self.of(np.zeros((n_rows, self.n_features + len(self.columns)), np.float32))


def mapped(function: Callable[[Any], Any], x: Any) -> Any:
    """Applied to each array of a tuple or a dict, or else to `x` itself."""
    if isinstance(x, dict):
        return {name: function(array) for name, array in x.items()}
    return tuple(map(function, x)) if isinstance(x, tuple) else function(x)


def rows_of(x: Any, rows: Any) -> Any:
    return mapped(lambda table: table.iloc[rows] if hasattr(table, "iloc") else table[rows], x)


def count_rows(x: Any) -> int:
    return len(next(iter(x.values())) if isinstance(x, dict) else x[0] if type(x) is tuple else x)


def copied(x: Any) -> Any:
    return mapped(lambda table: table.copy(), x)
