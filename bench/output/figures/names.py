"""Names cut to the room that a figure has for them."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bench.core.labels import grouped
from bench.output.text import printable


def short(text: str, limit: int = 22) -> str:
    """Shortened in the middle, since long names often differ only at their ends."""
    text = printable(text)
    keep = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:keep]}…{text[-keep:]}"


def distinct(names: Sequence[str], limit: int) -> list[str]:
    """Each shortened, but never two to the same text."""
    shown = {name: short(name, limit) for name in names}
    for alike in _clashes(shown):
        start = _parting(alike)
        for name in alike:
            head, rest = printable(name[:start]), printable(name[start:])
            text = f"{head[:4]}…{rest}" if len(head) > 5 else head + rest
            shown[name] = text if len(text) <= limit else f"{text[: limit - 1]}…"
    for alike in _clashes(shown):
        for number, name in enumerate(alike, start=1):
            shown[name] += f" ({number})"
    return [shown[name] for name in names]


def _parting(names: Sequence[str]) -> int:
    """Where the names begin to differ, or a little earlier if a word or number starts there."""
    letters = zip(*names, strict=False)
    shared = "".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, letters))
    return len(re.sub(r"[^\W_]{1,4}$", "", shared))


def _clashes(shown: dict[str, str]) -> list[list[str]]:
    return [names for names in grouped(shown, shown.__getitem__).values() if len(names) > 1]
