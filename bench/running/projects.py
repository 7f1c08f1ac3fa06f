"""The user's own project among a model's requirements: built from a private copy, and installed."""

import hashlib
import importlib.metadata
import re
import sys
import threading
import tomllib
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from bench.core.errors import BenchError
from bench.core.tree import FIRST, Tree, project_root
from bench.running.checkout import write_working_tree
from bench.running.environments import python_for
from bench.running.uv import uv
from bench.study.backend import Backend
from bench.study.interpreters import THIS_PYTHON
from bench.study.requirements import is_option, name_of, project_in

_BUILDING = threading.Lock()  # a side's workers all wait for one build
_PURE = "-none-any.whl"


def _tag(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


@lru_cache
def _wheel(tree: Tree, folder: Path, python: str | None) -> Path | str:
    """Or why it cannot be built. Without a version of Python, the project's own settings choose."""
    if not tree.root.exists():  # a gate has made it already
        write_working_tree(project_root(), tree.root)
    source, built = tree.locate(folder), tree.private(f"wheel-{_tag(folder, python)}").root
    options = ["--python", sys.executable if python == THIS_PYTHON else python] if python else []
    try:
        uv("build", "--wheel", "--out-dir", built, "--directory", source, *options)
    except BenchError as error:
        return f"{folder} does not build: {error}"
    return next(built.glob("*.whl"))


def _built(tree: Tree, folder: Path, python: str | None = None) -> Path:
    if isinstance(wheel := _wheel(tree, folder, python), str):
        raise BenchError(wheel)
    return wheel


def _metadata(wheel: Path) -> importlib.metadata.Distribution:
    info = next(p for p in zipfile.Path(wheel).iterdir() if p.name.endswith(".dist-info"))
    return importlib.metadata.PathDistribution(info)


def _needs(project: importlib.metadata.Distribution, extras: Sequence[str]) -> Iterator[str]:
    """Other markers stay, since the version of Python is yet to be chosen."""
    for text in project.requires or ():
        need, _, marker = text.partition(";")
        if "extra" not in marker:
            yield text
        elif any(Requirement(text).marker.evaluate({"extra": e}) for e in extras):  # type: ignore[union-attr]
            yield need


def _require_from_index(folder: Path, needs: Sequence[str]) -> None:
    """A wheel does not say where uv's settings get a package, and an index may have a namesake."""
    file = folder / "pyproject.toml"
    tools = tomllib.loads(file.read_text("utf-8-sig")).get("tool", {}) if file.exists() else {}
    for name, source in tools.get("uv", {}).get("sources", {}).items():
        elsewhere = {"git", "path", "url", "workspace"} & set(
            source if type(source) is dict else ()
        )
        if elsewhere and canonicalize_name(name) in map(name_of, needs):
            raise BenchError(
                f"{name} comes from [tool.uv.sources]. List it among the requirements, as ./FOLDER "
                f"or {name} @ ADDRESS."
            )


def with_projects(backend: Backend, tree: Tree) -> tuple[Backend, tuple[str, ...]]:
    """The backend with their dependencies in their place, and the folders they are installed in.

    They are kept out of its environment, which can then stay in the cache and serve both sides.
    """
    if not (projects := [found for text in backend.added if (found := project_in(text))]):
        return backend, ()
    tree = tree.private(FIRST)
    with _BUILDING:
        wheels = {folder: _built(tree, folder) for folder, _ in projects}
        added = [text for text in backend.added if not project_in(text)]
        known = {name_of(text) for text in added if not is_option(text) and "@" in text}
        known |= {name_of(_metadata(wheel).name) for wheel in wheels.values()}
        pythons = SpecifierSet(backend.requires_python)
        for folder, extras in projects:
            project = _metadata(wheels[folder])
            needs = [text for text in _needs(project, extras) if name_of(text) not in known]
            _require_from_index(tree.locate(folder), needs)
            added += needs
            pythons &= project.metadata.get("Requires-Python") or ""
        backend = replace(backend, added=tuple(added), requires_python=str(pythons))
        sites = []
        for folder, wheel in wheels.items():
            if not wheel.name.endswith(_PURE):
                python = python_for(backend, "cpu")
                if f"-cp{python.replace('.', '')}-" not in wheel.name:
                    wheel = _built(tree, folder, python)
            if not (site := tree.private(f"installed-{_tag(wheel)}").root).exists():
                _unpack(wheel, site)
            sites.append(str(site))
    return backend, tuple(sites)


def _unpack(wheel: Path, site: Path) -> None:
    """Only its modules are needed, and an installer would insist on the harness's Python."""
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            if ".dist-info/RECORD" not in entry.filename:  # then it is not taken for a release
                entry.filename = re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", entry.filename)
                Path(archive.extract(entry, site)).chmod(entry.external_attr >> 16 & 0o777 | 0o600)
