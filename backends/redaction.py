"""Any text in a model's `params` may be a secret, so no error message may quote it."""

import re
from collections.abc import Iterable, Iterator, Mapping

from backends.models import Model

_PIECE = 5  # this many characters in a row count as a quotation, as of a key that was cut short


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from texts_in(item)
    elif not isinstance(value, int | float | None):
        yield str(value)


def _parts(text: str) -> set[str]:
    """Its words, and the pieces of the longer ones."""
    words = re.findall(r"[^\W_]+", text.casefold())
    return {word[i : i + _PIECE] for word in words for i in range(max(len(word) - _PIECE, 0) + 1)}


def without_params(message: str, models: Iterable[Model]) -> str:
    """Leaves out whatever, between two spaces, shares a part with such a text."""
    texts = [text for model in models for text in texts_in(model.keywords)]
    forms = {form for text in texts for form in (text, repr(text), ascii(text))}
    parts, chunks = _parts(" ".join(forms)), {chunk for text in texts for chunk in text.split()}

    def cleaned(found: re.Match[str]) -> str:
        quotes = found[0].strip("'\".,:") in chunks or parts & _parts(found[0])
        return "…" if quotes else found[0]

    return re.sub(r"…( …)+", "…", re.sub(r"\S+", cleaned, message)) if texts else message
