"""Tells a file's format and hands it to that format's reader."""

from pathlib import Path

import pyarrow.parquet

from bench.data.sheet import Sheet, from_arrow
from bench.study.dataset import Dataset


def read_file(path: Path, dataset: Dataset) -> Sheet:
    table = pyarrow.parquet.ParquetFile(path).read()
    return Sheet(label=path.name, columns={n: from_arrow(table[n]) for n in table.column_names})
