"""Where a dataset's cells come from: a file, a DataFrame or a generator."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pandas import DataFrame, Series

from bench.core.errors import BenchError
from bench.reading.files import read_file
from bench.reading.memory import check_fits
from bench.reading.names import find_all
from bench.reading.sheet import Cells, Sheet, from_columns, from_values, stack
from bench.study.dataset import Dataset

_GENERATED_ROWS = 10_000
_FRIEDMAN_FEATURES = 10


def read_dataset(
    name: str, dataset: Dataset, frame: DataFrame | None, test_frame: DataFrame | None
) -> Sheet:
    """The cells, with those of a test file or `test_frame` below the others."""
    if frame is not None:
        sheet = from_frame(name, frame)
    elif dataset.file is not None:
        sheet = read_file(Path(dataset.file), dataset)
    elif dataset.generator is not None:
        sheet = _friedman(name, dataset)
    else:
        raise BenchError(f'Dataset "{name}" has no table. Give it a `file`, or pass --data.')
    if not sheet.n_rows:
        raise BenchError(f"{sheet.label} is empty: it has no rows of data.")
    if test_frame is not None:
        test = from_frame("the test data", test_frame)
    elif dataset.test_file is None:
        return sheet
    else:
        test = read_file(Path(dataset.test_file), dataset)
        if dataset.file and Path(dataset.file).resolve() == Path(dataset.test_file).resolve():
            note = f"{sheet.label} is its own test file, so the errors are those of the fit."
            sheet = replace(sheet, warnings=(*sheet.warnings, note))
    unused = (*dataset.drop, dataset.group or "")
    return stack(sheet, test, find_all(unused, list(sheet.columns), sheet.label))


def from_frame(label: str, frame: DataFrame) -> Sheet:
    return from_columns(label, [(str(name), _cells(series)) for name, series in frame.items()])


def _cells(series: Series) -> Cells:
    try:
        cells = pa.array(series, from_pandas=True)
    except pa.ArrowException, OverflowError, UnicodeError:  # mixed types
        return from_values(series.astype(object).where(series.notna(), None).tolist())
    if isinstance(cells.type, pa.BaseExtensionType):  # periods and intervals
        return pa.array(series.astype(str).where(series.notna(), None), from_pandas=True)
    return cells


def _friedman(name: str, dataset: Dataset) -> Sheet:
    n_rows = dataset.rows or _GENERATED_ROWS
    n_bytes = 8 * n_rows * _FRIEDMAN_FEATURES
    check_fits(f"{name} with {n_rows:,} rows", n_bytes, dataset.memory_limit_mb, "Ask for fewer.")
    from sklearn.datasets import make_friedman1

    x, y = make_friedman1(n_rows, _FRIEDMAN_FEATURES, noise=1.0, random_state=0)
    columns = [(f"x{i}", pa.array(values)) for i, values in enumerate(x.T, start=1)]
    # The last bit of a sine differs between processors, and would change the checksum.
    return from_columns(name, [*columns, ("y", pa.array(y.round(6)))])
