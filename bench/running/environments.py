"""Which Python a backend runs in: this one where it will do, else one that uv builds."""

import atexit
import hashlib
import importlib.metadata
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from bench.core.errors import BenchError, Unavailable
from bench.running.progress import Progress
from bench.study.backend import Backend

# uv does not read pip's settings. Its own variables win where the user has set them.
_FROM_PIP = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
    "PIP_CERT": "SSL_CERT_FILE",
}
_IMPOSSIBLE = re.compile(r"No solution found|doesn't have a source distribution or wheel")
_DOWNLOAD = re.compile(r"Download(ing|ed) (\S+)(?: \(([\d.]+)([KMG])iB\))?")
_running: set[subprocess.Popen[str]] = set()


@atexit.register
def _stop_installing() -> None:
    for process in list(_running):
        process.kill()


def cache_dir() -> Path:
    chosen = os.environ.get("BENCH_CACHE_DIR")
    return Path(chosen or platformdirs.user_cache_dir("tabular-bench")).expanduser().absolute()


def uv(*arguments: str | Path, on_line: Callable[[str], None] = lambda line: None) -> str:
    """Run uv with the user's index settings, and return what it printed."""
    environment = dict(os.environ)
    for pip_name, uv_name in _FROM_PIP.items():
        if value := os.environ.get(pip_name):
            listed = ",".join(value.split()) if uv_name == "UV_FIND_LINKS" else value
            environment.setdefault(uv_name, listed)
    offline = os.environ.get("PIP_NO_INDEX", "").lower() in ("1", "true", "yes", "on")
    no_index = ["--no-index"] if offline and arguments[0] == "pip" else []
    command = [sys.executable, "-m", "uv", "--color=never", *map(str, arguments), *no_index]
    lines = []
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        _running.add(process)
        for line in process.stdout or ():
            lines.append(line)
            on_line(line)
    _running.discard(process)
    if process.returncode:
        told = re.sub(r"^.*?(?=error:|×)", "", " ".join("".join(lines).split()), count=1)
        told = re.sub(r"error: |[×├╰│─▶]+ ?", "", told)
        raise (Unavailable if _IMPOSSIBLE.search(told) else BenchError)(f"uv: {told}")
    return "".join(lines)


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


def is_here(backend: Backend) -> bool:
    """Whether this interpreter seems to have the backend. Only starting it can tell for sure."""
    if backend.abilities.imports:
        found = map(importlib.util.find_spec, backend.abilities.imports)
        return all(spec and spec.origin for spec in found)
    return _suits(backend) and all(map(_installed, backend.requirements))


def _link(backend: Backend, device: str) -> Path:
    python = sys.implementation.cache_tag if _suits(backend) else backend.requires_python
    key = repr((sorted(backend.requirements_on(device)), python, platform.machine()))
    name = backend.package or "numpy"
    return cache_dir() / "environments" / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"


def built(backend: Backend, device: str) -> Path | None:
    """The interpreter of a finished environment."""
    python = _link(backend, device) / "bin" / "python"
    return python if python.exists() else None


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


def _install(backend: Backend, device: str, folder: Path, progress: Progress) -> None:
    task = f"Installing {backend.label}"
    progress.update(task, 0, "once only")
    try:
        uv(
            "venv",
            "--python",
            sys.executable if _suits(backend) else backend.requires_python,
            folder,
        )
    except BenchError as error:
        if _suits(backend):
            raise
        raise Unavailable(
            f"it needs Python {backend.requires_python}, which uv can neither find nor download. "
            "Install that Python and put it on PATH."
        ) from error
    requirements = ("numpy", *backend.requirements_on(device))
    # Without bytecode, every start of TensorFlow takes half as long again.
    arguments = ("pip", "install", "--compile-bytecode", "--python", str(folder), *requirements)
    uv(*arguments, on_line=_Installation(task, progress))
    progress.update(task, 1)


def build(backend: Backend, device: str, progress: Progress) -> Path:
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
                _install(backend, device, folder, progress)
                link.unlink(missing_ok=True)
                link.symlink_to(folder.name)
    except OSError as error:
        raise BenchError(
            f"cannot build its environment: {error.strerror}. "
            "Set BENCH_CACHE_DIR to a writable folder with free space."
        ) from error
    return link / "bin" / "python"
