"""Running uv under the user's own index settings."""

import os
import re
import subprocess
import tomllib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from bench.core.errors import BenchError, Unavailable
from bench.running.kept import Kept

# uv does not read pip's settings. Its own variables win where the user has set them.
_FROM_PIP = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
    "PIP_CERT": "SSL_CERT_FILE",
}
# The release exists, but not for this platform. A package that was not found may be a 401.
_NO_WHEEL = re.compile(r"no wheels with a matching|source distribution or wheel for the current")
_TORCH_INDEX = re.compile(r"/(cu\d{2,3})(?:/|\s|,|$)")
_SOURCES = (*_FROM_PIP, *_FROM_PIP.values(), "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")
_AS_PIP = "--index-strategy=unsafe-best-match"  # uv alone stops at the first index with the name


def torch_tag(lines: Iterable[str]) -> str:
    """The build of PyTorch that the user's settings name, as an index that ends in /cu126 does."""
    options = (line for line in lines if line.startswith("--"))
    found = _TORCH_INDEX.search(" ".join([*options, *(os.environ.get(n, "") for n in _SOURCES)]))
    return os.environ.get("UV_TORCH_BACKEND") or (found[1] if found else "")


def write_requirements(path: Path, lines: Sequence[str]) -> list[str]:
    """Writes them, and returns the options with which `uv pip` reads them as pip would."""
    flags = [line for line in lines if line.startswith("--torch-backend")]
    path.write_text("\n".join(["numpy", *(line for line in lines if line not in flags)]))
    extra = os.environ.get("PIP_EXTRA_INDEX_URL") or any("--extra-index" in line for line in lines)
    as_pip = [_AS_PIP] if extra and "UV_INDEX_STRATEGY" not in os.environ else []
    return [*flags[:1], *as_pip]


def settings_in(folder: Path | None) -> object:
    """Those that uv finds from a folder, as far as they differ between two projects."""
    start = folder or Path.cwd()
    for place in (start, *start.parents):
        with suppress(OSError, KeyError, ValueError):
            if (place / "uv.toml").exists():
                return tomllib.loads((place / "uv.toml").read_text("utf-8"))
            return tomllib.loads((place / "pyproject.toml").read_text("utf-8"))["tool"]["uv"]
    return None


def uv(
    *arguments: str | Path,
    on_line: Callable[[str], None] = lambda line: None,
) -> str:
    """Returns what it printed."""
    from uv import find_uv_bin

    environment = dict(os.environ)
    for pip_name, uv_name in _FROM_PIP.items():
        if value := os.environ.get(pip_name):
            listed = ",".join(value.split()) if uv_name == "UV_FIND_LINKS" else value
            environment.setdefault(uv_name, listed)
    offline = os.environ.get("PIP_NO_INDEX", "").lower() in ("1", "true", "yes", "on")
    no_index = ["--no-index"] if offline and arguments[0] in ("pip", "build") else []
    command = [find_uv_bin(), "--color=never", *map(str, arguments), *no_index]
    lines = []
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with closing(Kept(command, environment, **streams, text=True, errors="replace")) as kept:
        for line in kept.process.stdout or ():
            lines.append(line)
            on_line(line)
        status = kept.process.wait()
    if status:
        told = re.sub(r"^.*?(?=error:|×)", "", " ".join("".join(lines).split()), count=1)
        told = re.sub(r"error: |cause: |[×├╰│─▶]+ ?", "", told)
        raise (Unavailable if _NO_WHEEL.search(told) else BenchError)(f"uv: {told}")
    return "".join(lines)
