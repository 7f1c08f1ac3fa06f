"""The formats of `--format`. Each is a module here with `render(document) -> str`."""

import importlib

from bench.core.errors import BenchError, suggest
from bench.output.document import Document

FORMATS = ("table", "markdown", "csv", "json", "latex")


def render(document: Document, format: str) -> str:
    if format not in FORMATS:
        raise BenchError(f'Unknown format "{format}". {suggest(format, FORMATS)}')
    text: str = importlib.import_module(f"{__name__}.{format}").render(document)
    return text
