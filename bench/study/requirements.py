"""A model's `requirements`, with each `-r FILE` read."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bench.core.errors import BenchError
from bench.core.tree import Tree, project_root

_OPTION = re.compile(r"(-[a-z]|--[a-z-]+)[ =]*(.*)")
_FOR_UV = {"-i": "--index-url", "-f": "--find-links"}
_FOR_UV |= {name: name for name in ("--index-url", "--extra-index-url", "--find-links")}
_IGNORED = re.compile(r"(^|\s)#.*|\s--hash[ =]\S+")
_PROJECT = re.compile(r"(?:-e\s*|--editable[ =])?([./][^[]*)(\[.*\])?")


def is_option(requirement: str) -> bool:
    return requirement.startswith("--")


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def project_in(requirement: str) -> tuple[Path, list[str]] | None:
    """The folder and the extras, if it is a project of the user's."""
    found = _PROJECT.fullmatch(requirement)
    return found and (Path(found[1]), re.findall(r"[\w.-]+", found[2] or ""))


def _project(text: str, folder: Path, tree: Tree) -> Path:
    """pip reads such a path from the working folder, wherever the file that lists it lies."""
    for place in (
        Path(os.path.normpath(start / text)) for start in (folder, Path.cwd(), project_root())
    ):
        if any(tree.locate(place / name).is_file() for name in ("pyproject.toml", "setup.py")):
            return place
    raise BenchError(f'The requirement "{text}" is no folder with a pyproject.toml or a setup.py.')


def expanded(
    entries: Iterable[str], folder: Path, tree: Tree, within: tuple[Path, ...] = ()
) -> Iterator[str]:
    """Each a requirement, or an option such as `--extra-index-url=ADDRESS`."""
    for entry in filter(None, (_IGNORED.sub("", entry).strip() for entry in entries)):
        option, value = found.groups() if (found := _OPTION.fullmatch(entry)) else ("", "")
        if option in ("-r", "--requirement"):
            path = folder / Path(" ".join(shlex.split(value))).expanduser()
            if path.resolve() not in within:
                lines = _read(tree.find(path)).replace("\\\n", " ").splitlines()
                yield from expanded(lines, path.parent, tree, (*within, path.resolve()))
        elif option in _FOR_UV:
            yield f"{_FOR_UV[option]}={value if '://' in value else folder / value}"
        elif found := _PROJECT.fullmatch(entry):
            yield f"--editable={_project(found[1].strip(), folder, tree)}{found[2] or ''}"
        else:
            try:
                yield str(Requirement(entry))
            except InvalidRequirement:
                where = f" in {within[-1]}" if within else ""
                raise BenchError(
                    f'"{entry}"{where} is not a requirement. Write NAME, NAME==VERSION, '
                    "NAME @ ADDRESS, ./FOLDER, -r FILE or an index option."
                ) from None


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise BenchError(f"Cannot read the requirements in {path}: {cause}.") from error
