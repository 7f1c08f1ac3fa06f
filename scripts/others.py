"""The programs that benchmarks are timed against, each in a cached environment of its own."""

import subprocess
from dataclasses import replace
from pathlib import Path

from bench.running.environments import build
from bench.running.progress import SILENT
from bench.study.backend import parse_backend

RELEASE = "8bf57a4"  # 0.2.0
_ROOT = Path(__file__).absolute().parents[1]


def python_with(*requirements: str, backend: str = "python") -> Path:
    """An interpreter that has these beside a backend's default packages."""
    return build(replace(parse_backend(backend), added=requirements), "cpu", SILENT)


def released() -> tuple[object, ...]:
    """The command `python -m bench` of the release, installed from this clone."""
    commit = subprocess.check_output(["git", "rev-parse", RELEASE], cwd=_ROOT, text=True).strip()
    return python_with(f"tabular-bench @ git+{_ROOT.as_uri()}@{commit}"), "-P", "-m", "bench"
