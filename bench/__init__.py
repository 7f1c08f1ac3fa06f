"""Benchmark tabular regression across frameworks."""

from typing import TYPE_CHECKING, Any

from bench._own_backends import claim
from bench.core.errors import BenchError
from bench.running.windows import refuse_windows

if TYPE_CHECKING:
    from bench.api import Comparison, Run, ab, check, compare, load, run

__all__ = ["BenchError", "Comparison", "Run", "ab", "check", "compare", "load", "run"]

claim()


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that the command line starts without it."""
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    refuse_windows()
    from bench import api

    return getattr(api, name)
