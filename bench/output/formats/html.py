"""A fragment of HTML, which is how a notebook shows a run."""

import html

from bench.output.document import Document, Section
from bench.output.formats._grid import escaped, grid, paragraphs


def render(document: Document) -> str:
    return paragraphs(*(_section(escaped(section, _escape)) for section in document.sections))


def _escape(text: str) -> str:
    return html.escape(text).replace("$", "<span>$</span>")  # a notebook sets $…$ as mathematics


def _section(section: Section) -> str:
    title = section.title and f"<h4>{section.title}</h4>"
    return paragraphs(title, grid(section, "unsafehtml"), *(f"<p>{n}</p>" for n in section.notes))
