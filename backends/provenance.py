"""Proof of what a worker ran: the versions of its packages, and where other modules came from."""

import hashlib
import importlib.metadata
import json
import platform
import re
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

UNPUBLISHED = " (not from an index)"  # ends the version of a package that a pin would not find

_NOT_THE_USERS = (f"{Path(__file__).parent}/", f"{sysconfig.get_path('stdlib')}/", "<frozen")
_INSTALLED = re.compile(r"/(site|dist)-packages/")
_TOP_LEVEL = re.compile(r"^\w+(?=/|\.py,|\.[\w.-]*so,)", re.MULTILINE)  # in a RECORD


class _Distribution(NamedTuple):
    version: str
    modules: frozenset[str]


def is_users(file: str) -> bool:
    return not (file.startswith(_NOT_THE_USERS) or _INSTALLED.search(file))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def _distributions() -> dict[str, _Distribution]:
    """Names and versions are taken from folders' names, since parsing metadata takes far longer."""
    found: dict[str, _Distribution] = {}
    for folder in (info for entry in sys.path for info in Path(entry).glob("*-*.dist-info")):
        name, _, version = folder.stem.rpartition("-")
        distribution = importlib.metadata.Distribution.at(folder)
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if not origin.get("dir_info", {}).get("editable"):  # whose files count as the user's
            modules = frozenset(_TOP_LEVEL.findall(distribution.read_text("RECORD") or ""))
            version += UNPUBLISHED if origin else ""
            found.setdefault(_normal(name), _Distribution(version, modules))
    return found


def packages(declared: Iterable[str]) -> dict[str, str]:
    wanted = set(map(_normal, declared))
    # Setuptools and the like load a private module into every interpreter.
    imported = {name for name in list(sys.modules) if not name.startswith("_")}
    return {"python": platform.python_version()} | {
        name: distribution.version
        for name, distribution in sorted(_distributions().items())
        if name in wanted or not imported.isdisjoint(distribution.modules)
    }


def checksum(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()[:8]


checksum_as_loaded = cache(checksum)  # a later edit does not reach a module that is imported


def users_files() -> dict[str, str]:
    # Asking a module for an attribute can make it import others, so its dictionary is read.
    namespaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    files = {file for names in namespaces if isinstance(file := names.get("__file__"), str)}
    own = (Path(file) for file in sorted(files) if is_users(file) and file.startswith("/"))
    return {str(path.resolve()): checksum_as_loaded(str(path)) for path in own if path.is_file()}
