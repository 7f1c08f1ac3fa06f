"""Tells a file's format by its first bytes, and hands it to that format's reader."""

import io
import re
import zipfile
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa

from bench.core.errors import BenchError, suggest
from bench.reading.delimited import read_text
from bench.reading.layout import HEAD_ROWS
from bench.reading.memory import check_readable
from bench.reading.names import printable
from bench.reading.sheet import Sheet, from_columns
from bench.reading.splitting import lines_of
from bench.reading.unpacking import survey, unpacked
from bench.study.dataset import Dataset

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_DOCUMENT = re.compile(r'(?i)[\[{]\s*($|[{\[]|"[^"]*":)|<([?!]|html\b)')
_ENCODINGS = ["utf-8", "utf-16", "latin-1", "cp1252", "cp1251", "shift_jis"]  # to suggest
_SAVE = "save the table as CSV, Excel, Parquet or ARFF."


def read_file(path: Path, dataset: Dataset) -> Sheet:
    """Only the file's name goes into the sheet, since its warnings are stored with a run."""
    label, shown = printable(path.name), printable(str(path))
    try:
        if not path.is_file():
            raise BenchError(printable(_absent(path)))
        return _read(path, dataset, label)
    except UnicodeError as error:
        raise BenchError(
            f"{label} is not text in a known encoding. Name it with --encoding, such as "
            f"--encoding shift_jis, or {_SAVE}"
        ) from error
    except PermissionError as error:
        raise BenchError(f"Cannot read {shown}: {error.strerror}.") from error
    except (OSError, zipfile.BadZipFile, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise BenchError(f"{shown} is damaged or cut short: {error}. Save it again.") from error


def _read(path: Path, dataset: Dataset, label: str) -> Sheet:
    size, sample = survey(path, label, dataset.memory_limit_mb)
    with unpacked(path, label) as (contents, _):
        start = contents.peek(256)[:256]
        if start.startswith(b"PAR1") and b"\0" in start:
            return _read_parquet(contents.read(), dataset, label)
        if start.startswith(_WORKBOOKS):
            from bench.reading.workbook import read_workbook

            return read_workbook(io.BytesIO(contents.read()), dataset, label)
        encoding = dataset.encoding or (_encoding(sample) if sample else "utf-8")
        try:
            text = io.TextIOWrapper(contents, encoding)
        except LookupError:
            raise BenchError(
                f'Unknown encoding "{encoding}". {suggest(encoding, _ENCODINGS)}'
            ) from None
        with text:
            return _read_lines(text, size, dataset, label, encoding)


def _encoding(sample: bytes) -> str:
    from bs4 import UnicodeDammit

    whole = sample + bytes(8 - len(sample) % 4)  # never a mark alone, nor cut within a UTF-16 unit
    found = UnicodeDammit(whole, user_encodings=["utf-8", "cp1252", "latin-1"])
    return found.original_encoding or "utf-8"


def _read_lines(text: IO[str], size: int, dataset: Dataset, label: str, encoding: str) -> Sheet:
    lines = lines_of(text, label)
    head = list(islice(lines, min(size, dataset.skip_rows) + HEAD_ROWS))
    if any("\0" in line for line in head[dataset.skip_rows :]):
        raise BenchError(
            f"{label} holds NUL bytes, so it is no plain text. If it is UTF-16, pass --encoding "
            f"utf-16-le; otherwise {_SAVE}"
        )
    while head and head[-1].strip()[:1] in "%" and (line := next(lines, "")):
        head.append(line)  # an ARFF file may start with any number of comments
    written = [line for line in map(str.strip, head) if line[:1] not in "%"] or [""]
    if written[0].lower().startswith("@relation"):
        from bench.reading.weka import read_arff

        return read_arff([*head, *lines], label)
    # Names such as <b>a</b> or <DATE> are markup too, but have rows of values below them.
    tagged = 2 * sum(line[:1] + line[-1:] == "<>" for line in written) > len(written)
    if tagged or _DOCUMENT.match(written[0]):
        raise BenchError(f"{label} holds JSON, XML or a web page; {_SAVE}")
    sheet = read_text(head[dataset.skip_rows :], text, size, dataset, label)
    return replace(sheet, reading=f"{encoding} text, {sheet.reading}")


def _read_parquet(contents: bytes, dataset: Dataset, label: str) -> Sheet:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pa.BufferReader(contents))
    n_cells = file.metadata.num_rows * file.metadata.num_columns
    check_readable(label, 8 * n_cells, dataset.memory_limit_mb)
    table = file.read()
    named = zip(table.column_names, table.columns, strict=True)
    return from_columns(label, [pair for pair in named if not _PANDAS_INDEX.fullmatch(pair[0])])


def _absent(path: Path) -> str:
    if path.exists():
        return f"{path} is a folder or a pipe. Name a file that holds a table."
    near = [file.name for file in path.parent.glob(f"{path.name[:1]}*") if file.is_file()]
    hint = suggest(path.name, near)
    return f"There is no file {path}. {hint if hint.endswith('?') else 'Check its path.'}"
