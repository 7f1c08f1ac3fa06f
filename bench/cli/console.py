"""Results go to standard output; warnings go to standard error."""

import sys

from bench.output.document import Document
from bench.output.formats import render
from bench.output.text import printable


def emit(document: Document, format: str) -> None:
    print(render(document, format))
    if format == "csv":  # the other formats have room for these
        for message in document.data.get("warnings", ()):
            warn(message)


def warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)
