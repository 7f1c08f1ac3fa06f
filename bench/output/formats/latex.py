"""A LaTeX fragment that needs no package."""

from bench.output.document import Document, Section
from bench.output.formats._grid import escaped, grid, paragraphs

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After a row's closing \\, these would be read as its argument.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "²": "$^2$",
        "−": "$-$",
        "–": "--",
        "µ": r"$\mu$",
        "†": r"\dag{}",
        "→": r"$\rightarrow$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "∞": r"$\infty$",
    }
)


def render(document: Document) -> str:
    return paragraphs(*(_section(escaped(section, _escape)) for section in document.sections))


def _escape(text: str) -> str:
    return text.translate(_ESCAPES)


def _section(section: Section) -> str:
    title = section.title and rf"\noindent\textbf{{{section.title}}}"
    return paragraphs(title, grid(section, "latex_raw"), *section.notes)
