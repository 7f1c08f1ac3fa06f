"""Plain text that fits 100 columns."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from rich.cells import cell_len, chop_cells

from bench.output.document import Document, Section
from bench.output.formats._grid import escaped, grid, paragraphs

WIDTH = 100
_GAP = 2  # between tabulate's columns
_NARROWEST = 24  # text is not wrapped more tightly than this


def render(document: Document) -> str:
    return paragraphs(*(_section(escaped(section)) for section in document.sections))


def _section(section: Section) -> str:
    notes = "\n".join(_wrap(note, WIDTH, indent="  ") for note in section.notes)
    titled = "\n".join(filter(None, [_wrap(section.title, WIDTH), paragraphs(*_tables(section))]))
    return paragraphs(titled, notes)


def _wrap(text: str, width: int, indent: str = "") -> str:
    lines = textwrap.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False)
    # textwrap counts characters, and a terminal gives some of them two cells.
    return "\n".join(part for line in lines for part in chop_cells(line, width))


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _tables(section: Section) -> Iterator[str]:
    if not (section.rows and section.headers):
        yield grid(section, "plain")
        return
    lines = [section.headers, *section.rows]
    widths = [max(1, *map(cell_len, column)) for column in zip(*lines, strict=True)]
    text = [i for i, header in enumerate(section.headers) if header not in section.numeric]
    while _span(widths) > WIDTH:
        if not (loose := [i for i, width in enumerate(widths) if width > _NARROWEST]):
            break
        widths[max(loose, key=widths.__getitem__)] -= 1
    lines.insert(1, tuple("-" * width for width in widths))
    for panel in _panels(widths, list(takewhile(text.__contains__, range(len(widths))))):
        # The headers go in as rows, because tabulate would pad each by two more columns.
        part = replace(
            section,
            headers=tuple(section.headers[i] for i in panel),
            rows=tuple(tuple(_wrap(line[i], widths[i]) for i in panel) for line in lines),
        )
        yield grid(part, "plain", headed=False)


def _panels(widths: Sequence[int], names: list[int]) -> list[list[int]]:
    """The fewest even shares of the columns that fit, each led by the columns of names."""
    if _span(widths) <= WIDTH:
        return [list(range(len(widths)))]
    while _span([*(widths[i] for i in names), max(widths)]) > WIDTH:
        names = names[:-1]
    rest = list(range(len(names), len(widths)))
    shares = (math.ceil(len(rest) / count) for count in range(1, len(rest) + 1))
    layouts = ([names + rest[i : i + n] for i in range(0, len(rest), n)] for n in shares)
    return next(
        panels
        for panels in layouts
        if all(_span([widths[i] for i in panel]) <= WIDTH for panel in panels)
    )
