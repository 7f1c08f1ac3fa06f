"""Appending to a run file, so that whatever stops the writer loses no finished line."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.records import Header, Record
from bench.store.encoding import encode
from bench.store.folder import SUFFIX
from bench.store.run import StoredRun


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BenchError(
            f"Cannot store the run in {path.parent}: {error.strerror}. "
            "Make it a writable folder with free space, or choose another with --results."
        ) from error


def create(header: Header, results: Path) -> Path:
    """Start a run's file. It appears with a whole header or not at all."""
    path = results / f"{header.id}{SUFFIX}"
    draft = path.with_suffix(".part")
    with explained(path):
        results.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(encode(header) + b"\n")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return path


@contextmanager
def appending(path: Path) -> Iterator[Callable[[Record], None]]:
    """Be a run's only writer. A line that an earlier writer left unfinished is cut off."""
    with explained(path):
        file = path.open("r+b", buffering=0)

    def append(record: Record) -> None:
        line = memoryview(encode(record) + b"\n")
        with explained(path):
            while line:  # a full disk takes part of a line before it refuses
                line = line[file.write(line) :]

    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise BenchError(f"{path} is being written by another process.") from error
        with explained(path):
            file.seek(file.read().rfind(b"\n") + 1)
            file.truncate()
        yield append
        with explained(path):
            os.fsync(file.fileno())


def write(run: StoredRun, results: Path) -> Path:
    """Store a run that is already whole."""
    with appending(path := create(run.header, results)) as append:
        for record in run.records:
            append(record)
    return path
