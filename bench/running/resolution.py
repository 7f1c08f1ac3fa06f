"""Which Python an environment gets, found without installing or compiling anything."""

import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from bench.core.errors import BenchError, Unavailable
from bench.running.kept import temporary_folder
from bench.running.uv import uv, write_requirements
from bench.study.backend import Backend
from bench.study.builds import Choice
from bench.study.interpreters import THIS_PYTHON, version_of

_MINORS = range(max(sys.version_info.minor, 15), 9, -1)  # of the Python 3 that a worker accepts


@dataclass(frozen=True)
class Resolution:
    python: str  # such as "3.14"
    lines: tuple[str, ...]  # of a requirements file
    unbuilt: int  # how many packages have no wheel for that Python
    gb: float


def pythons_for(backend: Backend, own: str = THIS_PYTHON) -> list[str]:
    """The versions that its environment may have: ours, then the others from the newest down."""
    if backend.base:
        return [version_of(backend.base)]
    versions = dict.fromkeys([own, *(f"3.{minor}" for minor in _MINORS)])
    return [each for each in versions if f"{each}.99" in SpecifierSet(backend.requires_python)]


def resolve(lines: tuple[str, ...], python: str, *options: str) -> Resolution:
    """Source releases are allowed, or uv would go back by years to a release that needs none."""
    with temporary_folder() as folder:
        lock, listed = folder / "pylock.toml", folder / "requirements.txt"
        options += ("--python", sys.executable, "--python-version", python)
        uv("pip", "compile", "-q", *options, "-o", lock, *write_requirements(listed, lines), listed)
        packages = tomllib.loads(lock.read_text("utf-8"))["packages"]
    unbuilt = sum("sdist" in package and not package.get("wheels") for package in packages)
    sizes = (
        wheel.get("size", 0) for package in packages for wheel in package.get("wheels", [])[:1]
    )
    return Resolution(python, lines, unbuilt, sum(sizes) / 1e9)


def _first_way(choice: Choice, python: str, options: Sequence[str]) -> Resolution:
    for way in choice.ways[:-1]:
        with suppress(BenchError):
            return resolve(way, python, *options)
    return resolve(choice.ways[-1], python, *options)


def resolutions(choice: Choice, pythons: Sequence[str], *options: str) -> Iterator[Resolution]:
    """For each Python on which all has a wheel. Failing that, for those that lack the fewest."""
    found: list[Resolution] = []
    errors: list[BenchError] = []
    for python in pythons:
        try:
            found.append(_first_way(choice, python, options))
        except BenchError as error:
            errors.append(error)
            if "No solution found" not in str(error):  # then another Python would not help
                break
        else:
            if not found[-1].unbuilt:
                yield found[-1]
    if not found:
        raise errors[0] if errors else Unavailable("no release of Python suits it.")
    if fewest := min(each.unbuilt for each in found):
        yield from (each for each in found if each.unbuilt == fewest)
