"""Keeps this package's `backends` within its reach where the user has a package of that name."""

import importlib
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path

_BESIDE = Path(__file__).resolve().parents[1]
# These import all else that the coordinator does.
_USED = ("wire", "provenance", "redaction", "seeding", "family")


def claim() -> None:
    """`from backends.x import y` finds a module that is already loaded, whatever `backends` is."""
    theirs = sys.modules.get("backends")
    spec = theirs.__spec__ if theirs else find_spec("backends")
    if spec and spec.origin and Path(spec.origin).resolve().parents[1] == _BESIDE:
        return
    ours = PathFinder.find_spec("backends", [str(_BESIDE)])
    assert ours
    sys.modules["backends"] = module_from_spec(ours)
    try:
        for name in _USED:
            importlib.import_module(f"backends.{name}")
    finally:
        del sys.modules["backends"]
        if theirs:
            sys.modules["backends"] = theirs
