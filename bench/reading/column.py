"""A column once its cells have been understood."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Rows = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Kind = Literal["number", "date", "clock", "clock or duration", "category"]

DAY_S = 86_400


@dataclass(frozen=True)
class Column:
    """Numbers, seconds since 1970 (a date), seconds since midnight (a clock), or levels.

    A level is its place in the sorted labels, from 1; 0 is missing. Otherwise missing is NaN.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    strays: tuple[str, ...] = ()  # a few of the words that were read as missing
    n_strays: int = 0

    @property
    def absent(self) -> Mask:
        mask: Mask = self.values == 0 if self.kind == "category" else np.isnan(self.values)
        return mask

    def take(self, rows: Rows | slice) -> Self:
        return replace(self, values=self.values[rows])

    def as_category(self) -> Column:
        """With each distinct number as a level."""
        codes = pd.factorize(self.values, sort=True)[0] + 1
        return Column(self.name, "category", codes.astype(np.int32))


def canonical(values: NDArray[Any]) -> Floats:
    """With one bit pattern for each value, which 0 and NaN do not have."""
    floats: Floats = np.add(values, 0.0, dtype="<f8")  # adding 0 turns -0 into 0
    floats[np.isnan(floats)] = np.inf
    return floats


def sample(n_rows: int, size: int) -> Rows | slice:
    """At most `size` rows from all over a table, the same ones every time."""
    if n_rows <= size:
        return slice(None)
    return np.unique(np.random.RandomState(0).randint(n_rows, size=size)).astype(np.intp)
