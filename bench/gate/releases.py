"""The releases of a package that lie between two of them."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable

from packaging.version import InvalidVersion, Version

from bench.core.errors import BenchError

# uv builds the environments, so an index that only uv was told of must be asked too.
_FROM_UV = {
    "UV_DEFAULT_INDEX": "PIP_INDEX_URL",
    "UV_INDEX_URL": "PIP_INDEX_URL",
    "UV_FIND_LINKS": "PIP_FIND_LINKS",
}


def published(package: str) -> list[str]:
    """Final releases, as pip finds them under the user's own index settings."""
    settings = {pip: os.environ[uv] for uv, pip in _FROM_UV.items() if uv in os.environ}
    # -P, because a pip.py in the working folder is not pip.
    command = [sys.executable, "-P", "-m", "pip", "index", "versions", package]
    done = subprocess.run(
        [*command, "--ignore-requires-python", "--disable-pip-version-check", "--no-input"],
        capture_output=True,
        text=True,
        env={**settings, **os.environ, "PIP_QUIET": "0"},  # quiet would hide the answer too
    )
    if found := re.search(r"^Available versions: (.+)$", done.stdout, re.MULTILINE):
        return found[1].split(", ")
    cause = (done.stderr.strip().splitlines() or ["pip lists none"])[-1]
    raise BenchError(f"Cannot list the releases of {package}: {cause}. Name them with --versions.")


def _version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise BenchError(f'"{text}" is not a version. Write one as in 0.5.0.') from None


def between(good: str, bad: str, releases: Iterable[str]) -> list[str]:
    """In order from `good` to `bad`, both included. `bad` may be the older."""
    start, end = _version(good), _version(bad)
    if start == end:
        raise BenchError(f"{good} and {bad} are the same release. Name a good one and a bad one.")
    # A local build, such as 2.1.0+cpu, is the same release.
    first, last = sorted(Version(version.public) for version in (start, end))
    inside = {v for text in releases if first < (v := Version(_version(text).public)) < last}
    return [good, *map(str, sorted(inside, reverse=end < start)), bad]
