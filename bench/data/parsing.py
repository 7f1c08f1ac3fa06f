"""A sheet's cells -> numbers, dates or categories."""

import numpy as np
import pyarrow as pa

from bench.data.column import Column, Mask, Rows
from bench.data.sheet import Sheet, is_number, is_text
from bench.study.dataset import Dataset


class Parser:
    def __init__(self, sheet: Sheet, dataset: Dataset) -> None:
        self._sheet = sheet

    def target(self, name: str) -> Column:
        return self.column(name, slice(None))

    time = target

    def absent(self, name: str) -> Mask:
        return self.target(name).absent

    def column(
        self, name: str, rows: Rows | slice, *, numeric: bool = False, category: bool = False
    ) -> Column:
        cells = self._sheet.columns[name]
        if is_text(cells):
            return Column(
                name, "category", np.unique(np.asarray(cells), return_inverse=True)[1] + 1
            )
        if not is_number(cells):
            return Column(name, "date", np.asarray(cells.cast(pa.timestamp("s"))).astype(float))
        column = Column(name, "number", np.asarray(cells, dtype=float))
        return as_category(column) if category else column


def as_category(column: Column) -> Column:
    absent = column.absent
    codes = np.zeros(len(absent), dtype=np.int32)
    codes[~absent] = np.unique(column.values[~absent], return_inverse=True)[1] + 1
    return Column(column.name, "category", codes)
