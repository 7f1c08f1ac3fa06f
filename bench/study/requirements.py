"""A model's `requirements`, with each `-r FILE` read."""

import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bench.core.errors import BenchError
from bench.core.tree import Tree

_OPTION = re.compile(r"(-[a-z]|--[a-z-]+)[ =]*(.*)")
_FOR_UV = {"-i": "--index-url", "-f": "--find-links"}
_FOR_UV |= {name: name for name in ("--index-url", "--extra-index-url", "--find-links")}
_IGNORED = re.compile(r"(^|\s)#.*|\s--hash[ =]\S+")
_THE_PROJECT = re.compile(r"(-e\s*|--editable[ =])?\.+/?(\[.*\])?")  # its modules are found anyway


def is_option(requirement: str) -> bool:
    return requirement.startswith("--")


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def expanded(
    entries: Iterable[str], folder: Path, tree: Tree, within: tuple[Path, ...] = ()
) -> Iterator[str]:
    """Each a requirement, or an option such as `--extra-index-url=ADDRESS`."""
    for entry in filter(None, (_IGNORED.sub("", entry).strip() for entry in entries)):
        option, value = found.groups() if (found := _OPTION.fullmatch(entry)) else ("", "")
        if option in ("-r", "--requirement"):
            path = folder / Path(" ".join(shlex.split(value))).expanduser()
            if path.resolve() not in within:
                lines = _read(tree.locate(path)).replace("\\\n", " ").splitlines()
                yield from expanded(lines, path.parent, tree, (*within, path.resolve()))
        elif option in _FOR_UV:
            yield f"{_FOR_UV[option]}={value if '://' in value else folder / value}"
        elif not _THE_PROJECT.fullmatch(entry):
            try:
                yield str(Requirement(entry))
            except InvalidRequirement:
                where = f" in {within[-1]}" if within else ""
                raise BenchError(
                    f'"{entry}"{where} is not a requirement. Write NAME, NAME==VERSION, '
                    "NAME @ ADDRESS, -r FILE or an index option."
                ) from None


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise BenchError(f"Cannot read the requirements in {path}: {cause}.") from error
