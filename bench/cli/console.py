"""Results go to standard output; warnings go to standard error."""

import sys

from bench.output.document import Document
from bench.output.formats import render


def emit(document: Document, format: str) -> None:
    print(render(document, format))


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
