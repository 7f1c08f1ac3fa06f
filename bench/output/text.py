"""Users' text, made fit to show."""

import re

from bench.core.privacy import without_secrets

# Control characters move a terminal's cursor, and direction overrides reorder what follows them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """One line with no password, and each control character spelt out as Python writes it."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], without_secrets(text))
