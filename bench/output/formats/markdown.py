"""GitHub's Markdown."""

import re

from bench.output.document import Document, Section
from bench.output.formats._grid import escaped, grid, paragraphs

_MARKUP = re.compile(
    r"""[\\`*\[\]<>|$~&#@]
    | (?<![^\W_])_ | _(?![^\W_])  # between letters, an underscore is no emphasis
    | :(?=//) | (?<=www)\.        # addresses would become links
    | ^[-+](?=[-\s])              # a list or a rule
    """,
    re.VERBOSE,
)
_NUMBERED = re.compile(r"^(\d+)([.)]\s)")


def render(document: Document) -> str:
    return paragraphs(*(_section(escaped(section, _escape)) for section in document.sections))


def _escape(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text.strip()))


def _section(section: Section) -> str:
    notes = "\n".join(f"- {note}" for note in section.notes)
    return paragraphs(section.title and f"### {section.title}", grid(section, "pipe"), notes)
