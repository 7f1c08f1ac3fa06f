"""Column names: tidying them, and finding the column that a user means."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from bench.core.errors import BenchError, suggest


def printable(text: str) -> str:
    """Python keeps the bytes of a file name that is not UTF-8 as surrogates, which JSON refuses."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def spaced(name: str) -> str:
    """The words of `saleDate` or `SALE_DATE` as "sale date"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", printable(name)).replace("\ufeff", "").split())


def folded(name: str) -> str:
    """Equal for names that differ in case, padding, or spaces against underscores."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", tidy(name)).casefold())


def distinct(names: Iterable[str]) -> list[str]:
    """A column without a name is named by its place; a repeated name gets a suffix."""
    found: dict[str, None] = {}
    for number, given in enumerate(names, start=1):
        name = base = tidy(given) or f"unnamed {number}"
        copy = 1
        while name in found:
            copy += 1
            name = f"{base} ({copy})"
        found[name] = None
    return list(found)


def matches(wanted: str, names: Sequence[str]) -> list[str]:
    if tidy(wanted) in names:
        return [tidy(wanted)]
    key = folded(wanted)
    return [name for name in names if folded(name) == key]


def find(wanted: str, names: Sequence[str], label: str) -> str:
    found = matches(wanted, names)
    if len(found) > 1:
        spellings = " and ".join(f'"{name}"' for name in found)
        raise BenchError(f'In {label}, "{wanted}" could be {spellings}. Spell it exactly.')
    if found:
        return found[0]
    hint = suggest(wanted, names)
    if all(name.isdigit() for name in names):
        hint = f"Its columns are 1 to {len(names)}; if its first row names them, pass --header."
    elif wanted.isdigit():
        hint += " If its first row is data, pass --no-header."
    elif not wanted.isascii() and not hint.endswith("?"):
        hint += " If those look garbled, name the file's --encoding."
    raise BenchError(f'{label} has no column "{wanted}". {hint}')


def find_all(lists: Iterable[str], names: Sequence[str], label: str) -> list[str]:
    """The columns in comma-separated lists, where a name may hold commas itself."""
    found = []
    for text in lists:
        parts = text.split(",")
        while parts:
            ends = range(len(parts), 0, -1)
            end = next((end for end in ends if matches(",".join(parts[:end]), names)), 1)
            if (wanted := ",".join(parts[:end])).strip():
                found.append(find(wanted.strip(), names, label))
            parts = parts[end:]
    return found
