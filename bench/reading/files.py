"""Tells a file's format by its first bytes, and hands it to that format's reader."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from bench.core.errors import BenchError, suggest
from bench.reading.delimited import read_text
from bench.reading.dialect import find_encoding, lines, undecodable
from bench.reading.names import distinct
from bench.reading.sheet import Sheet, from_arrow
from bench.study.dataset import Dataset

_COMPRESSED: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read_file(path: Path, dataset: Dataset) -> Sheet:
    """Only the file's name goes into the sheet, since its warnings are stored with a run."""
    if not path.is_file():
        raise BenchError(_absent(path))
    try:
        return _read(path, dataset, path.name)
    except UnicodeError as error:
        raise undecodable(path.name) from error
    except PermissionError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
        raise BenchError(f"{path} is damaged or cut short: {error}. Save it again.") from error


def _read(path: Path, dataset: Dataset, label: str) -> Sheet:
    opener = _opener(path)
    with opener() as stream:
        start = stream.read(256)

    with opener() as stream:
        if start.startswith(b"PAR1") and b"\0" in start:
            return _read_parquet(stream, label)
        if start.startswith(_WORKBOOKS):
            from bench.reading.workbook import read_workbook

            return read_workbook(stream, dataset, label)
        encoding = _known(dataset.encoding) if dataset.encoding else find_encoding(stream, label)
    first = next(
        (s for line in lines(opener(), encoding) if (s := line.strip())[:1] not in "%"), ""
    )
    if first.lower().startswith("@relation"):
        from bench.reading.weka import read_arff

        return read_arff(lines(opener(), encoding), label)
    if re.match(r'[\[{]\s*($|[{\[]|"[^"]*":)|<[?!a-z]+[ >]', first, re.IGNORECASE):
        raise BenchError(
            f"{label} holds JSON, XML or a web page, not a table. "
            "Save it as CSV, Excel, Parquet or ARFF."
        )
    return read_text(opener, encoding, dataset, label)


def _opener(path: Path) -> Callable[[], IO[bytes]]:
    with path.open("rb") as stream:
        start = stream.read(8)
    for magic, unpack in _COMPRESSED.items():
        if start.startswith(magic):
            return partial(unpack, path)
    return lambda: path.open("rb")


def _known(encoding: str) -> str:
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError:
        hint = suggest(encoding, ["utf-8", "utf-16", "latin-1", "cp1252", "cp1251", "shift_jis"])
        raise BenchError(f'Unknown encoding "{encoding}". {hint}') from None
    return encoding


def _read_parquet(stream: IO[bytes], label: str) -> Sheet:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(stream).read()
    columns = {
        name: cells
        for name, cells in zip(distinct(table.column_names), table.columns, strict=True)
        if not _PANDAS_INDEX.fullmatch(name)
    }
    return Sheet(
        label=label,
        columns={name: from_arrow(cells) for name, cells in columns.items()},
        categorical=frozenset(n for n, c in columns.items() if pa.types.is_dictionary(c.type)),
    )


def _absent(path: Path) -> str:
    if path.exists():
        return f"{path} is a folder or a pipe. Name a file that holds a table."
    near = [file.name for file in path.parent.glob(f"{path.name[:1]}*") if file.is_file()]
    hint = suggest(path.name, near)
    return f"There is no file {path}. {hint if hint.endswith('?') else 'Check its path.'}"
