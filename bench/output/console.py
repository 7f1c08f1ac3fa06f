"""Results go to standard output, and all else to standard error. Everything printed passes here."""

import os
import sys
from contextlib import suppress

from bench.core.errors import BenchError
from bench.output.document import Document
from bench.output.formats import render
from bench.output.text import printable


def _write(text: str) -> None:
    if sys.stdout is None:
        raise BenchError("Cannot print the result: standard output is closed.")
    try:
        print(text, flush=True)
    except OSError as error:
        # Or Python would try the rest of the text again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise BenchError(f"Cannot print the result: {error.strerror}.") from error


def emit(document: Document, format: str) -> None:
    _write(render(document, format))
    if format == "csv":  # the other formats have room for these
        for message in document.data.get("warnings", ()):
            warn(message)


def say(*lines: str) -> None:
    _write("\n".join(map(printable, lines)))


def tell(*lines: str) -> None:
    if sys.stderr:
        with suppress(OSError):  # there is nowhere left to complain
            print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


def warn(message: str) -> None:
    tell(f"warning: {message}")
