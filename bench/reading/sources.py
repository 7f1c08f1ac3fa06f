"""Where a dataset's cells come from: a file, a DataFrame or a generator."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from bench.core.errors import BenchError
from bench.reading.files import read_file
from bench.reading.memory import check_generated
from bench.reading.names import distinct, find_all
from bench.reading.sheet import Sheet, from_arrow, from_values, stack
from bench.study.dataset import Dataset

if TYPE_CHECKING:
    from pandas import DataFrame

_GENERATED_ROWS = 10_000
_FRIEDMAN_FEATURES = 10


def read_dataset(name: str, dataset: Dataset, frame: "DataFrame | None") -> tuple[Sheet, int]:
    """The cells, a test file's last, and the number of rows before those."""
    if frame is not None:
        sheet = _from_frame(name, frame)
    elif dataset.file is not None:
        sheet = read_file(Path(dataset.file), dataset)
    elif dataset.generator is not None:
        sheet = _friedman(name, dataset)
    else:
        raise BenchError(f'Dataset "{name}" has no table. Give it a `file`, or pass --data.')
    if not sheet.n_rows:
        raise BenchError(f"{sheet.label} is empty: it has no rows of data.")
    if dataset.test_file is None:
        return sheet, sheet.n_rows
    if dataset.file and Path(dataset.file).resolve() == Path(dataset.test_file).resolve():
        note = f"{sheet.label} is its own test file, so the errors are those of the fit."
        sheet = replace(sheet, warnings=(*sheet.warnings, note))
    unused = find_all(dataset.drop, list(sheet.columns), sheet.label)
    return stack(sheet, read_file(Path(dataset.test_file), dataset), unused), sheet.n_rows


def _from_frame(name: str, frame: "DataFrame") -> Sheet:
    columns, categorical = {}, set()
    for key, (_, series) in zip(distinct(map(str, frame.columns)), frame.items(), strict=True):
        try:
            cells = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed types
            cells = from_values(series.astype(object).where(series.notna(), None).tolist())
        if pa.types.is_dictionary(cells.type):
            categorical.add(key)
        if isinstance(cells.type, pa.BaseExtensionType):  # periods and intervals
            cells = pa.array(series.astype(str).where(series.notna(), None), from_pandas=True)
        columns[key] = from_arrow(cells)
    return Sheet(label=name, columns=columns, categorical=frozenset(categorical))


def _friedman(name: str, dataset: Dataset) -> Sheet:
    n_rows = dataset.rows or _GENERATED_ROWS
    check_generated(name, n_rows, _FRIEDMAN_FEATURES, dataset.memory_limit_mb)
    from sklearn.datasets import make_friedman1

    x, y = make_friedman1(n_rows, _FRIEDMAN_FEATURES, noise=1.0, random_state=0)
    columns = {f"x{i}": pa.array(values) for i, values in enumerate(x.T, start=1)}
    # The last bit of a sine differs between processors, and would change the checksum.
    return Sheet(label=name, columns=columns | {"y": pa.array(y.round(6))})
