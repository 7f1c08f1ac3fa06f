"""A file's bytes, whether it is plain, compressed or the one table of a zip archive."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from bench.core.errors import BenchError
from bench.reading.memory import check_readable

_BLOCK_BYTES = 1 << 20
_MOST_EXPANSION = 100  # tables shrink 3 to 20 times
_EXPANSION_JUDGED_FROM_BYTES = 100e6
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_NO_TABLE = re.compile(r"(?i)/$|^__MACOSX/|(^|/)(\.|(readme|licen[cs]e)[^/]*$)")


@contextmanager
def unpacked(path: Path, label: str) -> Iterator[tuple[Any, IO[bytes]]]:
    """The contents, and the packed file that they come from."""
    # Opened by descriptor, it has no name, so xopen goes by its contents.
    with os.fdopen(os.open(path, os.O_RDONLY), "rb") as packed:
        member = _zipped_table(packed, label) if packed.peek(2).startswith(b"PK") else None
        with member or xopen(packed, "rb", threads=0) as contents:
            yield contents, packed


def survey(path: Path, label: str, limit_mb: float | None) -> tuple[int, bytes]:
    """The size of the contents, and their first lines that are not ASCII. Holds only a block."""
    size, sample = 0, b""
    check_readable(label, path.stat().st_size, limit_mb)
    with unpacked(path, label) as (contents, packed):
        while block := _next_block(contents):
            sample = sample or (b"" if block.isascii() else block)
            size += len(block)
            check_readable(label, size, limit_mb)
            most = max(_EXPANSION_JUDGED_FROM_BYTES, _MOST_EXPANSION * packed.tell())
            if size > max(most, 1e6 * (limit_mb or 0)):
                raise BenchError(
                    f"{label} is too large: it unpacks to over {size // 10**6:,} MB, and the limit "
                    f"is {_MOST_EXPANSION} times its packed size. If it is a table, unpack it "
                    "first, or give its size as --memory-limit-mb."
                )
    return size, sample


def _next_block(contents: IO[bytes]) -> bytes:
    try:
        return contents.read(_BLOCK_BYTES) + contents.readline(8 * _BLOCK_BYTES)
    except Exception as error:  # every decompressor has an error class of its own
        raise OSError(error) from error


def _zipped_table(packed: IO[bytes], label: str) -> IO[bytes] | None:
    """None for a workbook, which is a zip archive too."""
    archive = zipfile.ZipFile(packed) if zipfile.is_zipfile(packed) else None
    if archive is None or _WORKBOOK_PARTS.intersection(archive.namelist()):
        packed.seek(0)
        return None
    names = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
    if len(names) != 1:
        raise BenchError(
            f"{label} holds {len(names)} files, not one table. Unpack it, and name the one to read."
        )
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise BenchError(f"{label} is encrypted or packed in a rare way. Unpack it.") from error
