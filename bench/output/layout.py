"""What a page has to know of a table to fit it on a phone or on paper."""

from dataclasses import dataclass

from bench.output.document import Section

_PROSE = 24  # characters, beyond which a cell may wrap
_LETTER, _PADDING, _WRAPPED = 0.64, 1.2, 14  # ems, ems and characters


@dataclass(frozen=True)
class Layout:
    kinds: tuple[str, ...]  # of each column: "number", "prose" or "text"
    names: int  # how many of the first columns say which row it is
    ems: float  # the least width at which no number wraps


def layout(section: Section) -> Layout:
    columns = list(zip(*section.rows, strict=True))
    headers = section.headers or ("",) * len(columns)
    kinds, characters = [], 0
    for header, cells in zip(headers, columns, strict=True):
        longest = max(map(len, cells))
        kind = "number" if header in section.numeric else "prose" if longest > _PROSE else "text"
        kinds.append(kind)
        words = (len(word) + 1 for word in header.split())  # in bold
        characters += max([_WRAPPED if kind == "prose" else longest, *words])
    names = kinds.index("number") if "number" in kinds else 1
    return Layout(tuple(kinds), names, round(_LETTER * characters + _PADDING * len(kinds), 1))
