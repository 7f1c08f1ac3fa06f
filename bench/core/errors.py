"""Errors that are the request's fault, and the hint that goes with a misspelt name."""

import difflib
from collections.abc import Iterable


class BenchError(Exception):
    """A request that cannot be met. The message names the thing, the cause and the next step."""


class Unavailable(BenchError):
    """A backend is known not to exist on this platform, or for this GPU."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest choice, or with the choices when none is near."""
    known = {choice.casefold(): choice for choice in choices}
    if near := difflib.get_close_matches(name.casefold(), known, n=1):
        return f'Did you mean "{known[near[0]]}"?'
    shown = list(known.values())
    return f"Choose from {', '.join(shown[:20])}{', …' if len(shown) > 20 else '.'}"
