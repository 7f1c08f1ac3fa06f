"""Which Python a backend runs in: this one where it will do, else one that uv builds."""

import hashlib
import importlib.metadata
import importlib.util
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import platformdirs
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from backends.provenance import UNPUBLISHED
from bench.core.case import Case
from bench.core.errors import BenchError, Unavailable
from bench.core.labels import listing
from bench.running.bytecode import compile_packages
from bench.running.kept import temporary_folder
from bench.running.progress import Progress
from bench.running.resolution import pythons_for, resolutions
from bench.running.uv import settings_in, torch_tag, uv, write_requirements
from bench.study.backend import Backend
from bench.study.builds import Choice, Target, choose, framework_of
from bench.study.devices import Gpu
from bench.study.interpreters import THIS_PYTHON, find_python, version_of
from bench.study.requirements import is_option, name_of

type Device = Gpu | Literal["cpu"]

_DOWNLOAD = re.compile(r"Download(ing|ed) (\S+)(?: \(([\d.]+)([KMG])iB\))?")


def cache_dir() -> Path:
    chosen = os.environ.get("BENCH_CACHE_DIR")
    return Path(chosen or platformdirs.user_cache_dir("tabular-bench")).expanduser().absolute()


def _installed(text: str) -> bool:
    requirement = Requirement(text)
    if requirement.marker and not requirement.marker.evaluate():
        return True
    try:
        version = importlib.metadata.version(requirement.name)
    except importlib.metadata.PackageNotFoundError:
        return False
    return not requirement.url and requirement.specifier.contains(version, prereleases=True)


def _suits(backend: Backend) -> bool:
    return platform.python_version() in SpecifierSet(backend.requires_python)


def _importable(module: str) -> bool:
    return bool((spec := importlib.util.find_spec(module)) and spec.origin)


def lacking(backend: Backend) -> list[str]:
    """What this Python would need to run the backend. Only starting it tells whether that works."""
    if backend.base:
        return [f"the version {version_of(backend.base)}"]
    if imports := backend.abilities.imports:  # any version of the framework will do
        absent, needed = [name for name in imports if not _importable(name)], backend.added
    else:
        absent = [] if _suits(backend) else [f"the version {backend.requires_python}"]
        needed = backend.requirements_on("cpu")
    return absent + [text for text in needed if not is_option(text) and not _installed(text)]


def serving(backend: Backend, cases: Sequence[Case], objects: Collection[str]) -> Backend:
    """With all that the models of one worker need beside it."""
    model = cases[0].definition
    added = list(model.requirements)
    if any(case.definition.input != "arrays" for case in cases):
        added.append("pandas")
    if model.code in objects:
        added.append("cloudpickle")
    backend = replace(backend, added=tuple(added))
    if not model.python or backend.python:
        return backend
    python = find_python(model.python)
    return replace(backend, base=python) if model.requirements else replace(backend, python=python)


def like_here(backend: Backend) -> Backend:
    """A framework that is here keeps its version in an environment built for other reasons."""
    if backend.base:  # that Python may be too old for it
        pins = (text.partition(">=")[0] for text in backend.requirements)
        return replace(backend, requirements=tuple(pins))
    if not (backend.abilities.imports and all(map(_importable, backend.abilities.imports))):
        return backend
    requirements = list(backend.requirements)
    for place, text in enumerate(requirements):
        for name in (framework_of(text), name_of(text)):
            with suppress(importlib.metadata.PackageNotFoundError):
                version = importlib.metadata.version(name).partition("+")[0]
                requirements[place] = f"{name_of(text)}=={version}"
    return replace(backend, requirements=tuple(requirements))


def as_it_was(backend: Backend, packages: Mapping[str, str]) -> Backend:
    """With the Python and the exact packages that a stored run had loaded."""
    pins = {
        name: f"{name}=={version}"
        for name, version in packages.items()
        if name not in ("python", "adapter") and not version.endswith(UNPUBLISHED)
    }
    # The framework stays among `requirements`, where a GPU's build is chosen for it.
    framework = [pins.pop(name) for name in map(name_of, backend.requirements) if name in pins]
    pinned = {*pins, *map(name_of, framework)}
    others = (text for text in backend.added if is_option(text) or name_of(text) not in pinned)
    return replace(
        backend,
        requirements=tuple(framework),
        added=(*pins.values(), *others),
        requires_python=f"=={packages['python'].rpartition('.')[0]}.*",
        python=None,
        base=None,
        abilities=replace(backend.abilities, imports=()),
    )


def choice_for(backend: Backend, device: Device) -> Choice:
    """Raises `Unavailable` where no build can exist."""
    gpu = None if device == "cpu" else device
    needed = backend.requirements_on("gpu" if gpu else "cpu")
    return choose(needed, Target(gpu, torch_tag=torch_tag(needed)))


def _link(backend: Backend, device: Device) -> Path:
    python = str(backend.base or pythons_for(backend)[:1]), backend.requires_python
    lines = sorted(choice_for(backend, device).ways[-1])
    settings = filter(None, [settings_in(backend.folder)])
    key = repr((lines, python, platform.machine(), *settings))
    name = backend.package or "numpy"
    return cache_dir() / "environments" / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"


def built(backend: Backend, device: Device) -> Path | None:
    """The interpreter of a finished environment."""
    python = _link(backend, device) / "bin" / "python"
    return python if python.exists() else None


def holding(backend: Backend, packages: Mapping[str, str]) -> Path | None:
    """The interpreter of the backend's usual environment, if that still has these packages."""
    with suppress(Unavailable):
        if lacking(backend) and (python := built(like_here(backend), "cpu")):
            minor = packages["python"].rpartition(".")[0]
            folder = str(python.parents[1] / f"lib/python{minor}/site-packages")
            found = {
                name_of(d.name): d.version for d in importlib.metadata.distributions(path=[folder])
            }
            wanted = packages.keys() - {"python", "adapter"}
            return python if all(found.get(name) == packages[name] for name in wanted) else None
    return None


class _Installation:
    """Turns uv's lines into a share of the work done; downloads are most of it."""

    def __init__(self, task: str, progress: Progress) -> None:
        self._task, self._progress = task, progress
        self._sizes: dict[str, float] = {}
        self._fetched = self._done = 0.0

    def __call__(self, line: str) -> None:
        if found := _DOWNLOAD.search(line):
            if found[3]:
                self._sizes[found[2]] = float(found[3]) * 1024 ** "KMG".index(found[4])
            self._fetched += self._sizes.get(found[2], 0) if found[1] == "ed" else 0
            self._done = 0.05 + 0.5 * self._fetched / (sum(self._sizes.values()) or 1)
        elif line.startswith(("Prepared", "Installed")):
            self._done = 0.6
        else:
            return
        detail = "compiling bytecode" if line.startswith("Installed") else line.strip()
        self._progress.update(self._task, self._done, detail)


def _where(backend: Backend) -> list[str]:
    return ["--directory", str(backend.folder)] if backend.folder else []


def _interpreter(backend: Backend, python: str) -> str | Path:
    if backend.base:
        return backend.base
    ours = python == THIS_PYTHON and _suits(backend)
    return sys.executable if ours else str(SpecifierSet(backend.requires_python) & f"=={python}.*")


def _install(backend: Backend, choice: Choice, folder: Path, progress: Progress) -> None:
    task = f"Installing {backend.label}"
    progress.update(task, 0, "once only")
    pythons, wanted = pythons_for(backend), []
    for found in resolutions(choice, pythons, *_where(backend)) if pythons else ():
        try:
            uv("venv", "--clear", "--python", _interpreter(backend, found.python), folder)
        except BenchError:
            if found.python == THIS_PYTHON or backend.base:
                raise
            wanted.append(found.python)
            continue
        # In a file, since any user of this machine can read a password on a command line.
        with temporary_folder() as scratch:
            listed = scratch / "requirements.txt"
            options = [*_where(backend), *write_requirements(listed, found.lines)]
            on_line = _Installation(task, progress)
            uv("pip", "install", "--python", folder, *options, "-r", listed, on_line=on_line)
        compile_packages(folder)
        progress.update(task, 1)
        return
    raise Unavailable(
        f"it needs Python {listing(wanted or [backend.requires_python], 'or')}, which uv can "
        "neither find nor download. Install that Python and put it on PATH."
    )


def python_for(backend: Backend, device: Device) -> str:
    """The version of Python that its worker will have. Nothing is installed."""
    if backend.python:
        return version_of(backend.python)
    if not lacking(backend):
        return THIS_PYTHON
    backend = like_here(backend)
    if python := built(backend, device):
        return version_of(python)
    choice = choice_for(backend, device)
    return next(resolutions(choice, pythons_for(backend), *_where(backend))).python


def build(backend: Backend, device: Device, progress: Progress) -> Path:
    """The interpreter of the backend's own environment, which is built on first use.

    It is built in a folder of its own and linked to last, so a half-built one is never used.
    """
    if python := built(backend, device):
        return python
    from filelock import FileLock

    link = _link(backend, device)
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{link}.lock"):
            if not built(backend, device):
                for leftover in link.parent.glob(f"{link.name}-*"):
                    shutil.rmtree(leftover, ignore_errors=True)
                folder = Path(tempfile.mkdtemp(prefix=f"{link.name}-", dir=link.parent))
                _install(backend, choice_for(backend, device), folder, progress)
                link.unlink(missing_ok=True)
                link.symlink_to(folder.name)
    except OSError as error:
        raise BenchError(
            f"cannot build its environment: {error.strerror}. "
            "Set BENCH_CACHE_DIR to a writable folder with free space."
        ) from error
    return link / "bin" / "python"
