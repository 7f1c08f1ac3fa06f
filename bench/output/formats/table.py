"""Plain text that fits 100 columns."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from bench.output.document import Document, Section
from bench.output.formats._grid import escaped, grid, paragraphs

WIDTH = 100
_GAP = 2  # between columns; tabulate also pads each header by as much
_NARROWEST = 24  # text is not wrapped more tightly than this


def render(document: Document) -> str:
    return paragraphs(*(_section(escaped(section)) for section in document.sections))


def _section(section: Section) -> str:
    tables = [grid(panel, "simple") for panel in _panels(section)]
    notes = "\n".join(_wrap(note, WIDTH, indent="  ") for note in section.notes)
    return paragraphs(_wrap(section.title, WIDTH), *tables, notes)


def _wrap(text: str, width: int, indent: str = "") -> str:
    return textwrap.fill(text, width, subsequent_indent=indent, break_on_hyphens=False)


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _panels(section: Section) -> Iterator[Section]:
    """Wrap long text; if that is not enough, continue below, repeating the leading names."""
    if not (section.rows and section.headers):
        yield section
        return
    least = [len(header) + _GAP for header in section.headers]
    widths = [max(n, *(len(row[i]) for row in section.rows)) for i, n in enumerate(least)]
    text = [i for i, header in enumerate(section.headers) if header not in section.numeric]
    while _span(widths) > WIDTH:
        loose = [i for i in text if widths[i] > max(_NARROWEST, least[i])]
        if not loose:
            break
        widths[max(loose, key=widths.__getitem__)] -= 1

    def fits(columns: Sequence[int]) -> bool:
        return _span([widths[i] for i in columns]) <= WIDTH

    names = list(takewhile(text.__contains__, range(len(widths))))
    while names and not fits([*names, max(range(len(widths)), key=widths.__getitem__)]):
        names.pop()
    panels = [list(names)]
    for i in range(len(names), len(widths)):
        if not fits([*panels[-1], i]):
            panels.append(list(names))
        panels[-1].append(i)
    for panel in panels:
        yield replace(
            section,
            headers=tuple(section.headers[i] for i in panel),
            rows=tuple(tuple(_wrap(row[i], widths[i]) for i in panel) for row in section.rows),
        )
