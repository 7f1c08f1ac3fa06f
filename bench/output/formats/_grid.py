"""What the formats for people share: escaping a section, and laying out its table."""

from collections.abc import Callable
from dataclasses import replace

from tabulate import tabulate

from bench.output.document import Section
from bench.output.text import printable


def escaped(section: Section, escape: Callable[[str], str] = str) -> Section:
    def clean(text: str) -> str:
        return escape(printable(text))

    return replace(
        section,
        title=clean(section.title),
        headers=tuple(map(clean, section.headers)),
        rows=tuple(tuple(map(clean, row)) for row in section.rows),
        numeric=frozenset(map(clean, section.numeric)),
        notes=tuple(map(clean, section.notes)),
    )


def grid(section: Section, style: str, *, headed: bool = True) -> str:
    if not section.rows:
        return ""
    align = ["right" if header in section.numeric else "left" for header in section.headers]
    headers = section.headers if headed else ()
    return tabulate(section.rows, headers, style, colalign=align or None, disable_numparse=True)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
