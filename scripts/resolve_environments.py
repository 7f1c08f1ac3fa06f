"""Resolve every built-in environment, and the product itself, for each platform and Python.

Only wheels count, so whatever resolves needs no compiler. Nothing is installed. Exits with 1 if
something that should exist does not resolve.
"""

import argparse
import os
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product
from pathlib import Path

from tabulate import tabulate

from bench.core.errors import BenchError, Unavailable
from bench.core.shipped import PYPROJECT
from bench.running.environments import pythons_for
from bench.running.uv import NoWheelForPython, uv, write_requirements
from bench.study.backend import Backend, built_in_backends, parse_backend
from bench.study.builds import Target, choose
from bench.study.devices import Gpu

PLATFORMS = {
    "linux-x86_64": "x86_64-manylinux_2_31",
    "linux-aarch64": "aarch64-manylinux_2_31",
    "darwin-arm64": "aarch64-apple-darwin",
}
GPUS = [Gpu("", "V100", 550, 7.0), Gpu("", "L4", 580, 8.9), Gpu("", "RTX 5090", 580, 12.0)]
TARGETS = [
    *(Target(platform=name) for name in PLATFORMS),
    *(Target(g, "linux-x86_64") for g in GPUS),
]


@cache
def download_gb(lines: tuple[str, ...], platform: str, python: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        lock, listed = Path(folder, "pylock.toml"), Path(folder, "requirements.txt")
        where = ["--python-platform", PLATFORMS[platform], "--python-version", python]
        options = ["--only-binary=:all:", "--no-binary=liac-arff"]  # which is pure Python
        uv(
            "pip",
            "compile",
            "-q",
            *where,
            *options,
            "-o",
            lock,
            *write_requirements(listed, lines),
            listed,
        )
        packages = tomllib.loads(lock.read_text())["packages"]
    return sum(package.get("wheels", [{}])[0].get("size", 0) for package in packages) / 1e9


def outcome(backend: Backend, target: Target, minor: int, torch_indexes: bool) -> str:
    try:
        choice = choose(backend.requirements_on("gpu" if target.gpu else "cpu"), target)
    except Unavailable:
        return "unavailable"
    ways = [way for way in choice.ways if torch_indexes or "--torch-backend" not in " ".join(way)]
    if choice.ways[-1] not in ways:
        return "not checked"
    failure = None
    for python in pythons_for(backend, minor):
        for way in ways:
            try:
                gb = download_gb(way, target.platform, python)
                return f"{gb:.2f} GB" + f" on {python}" * (python != f"3.{minor}")
            except BenchError as error:
                failure = error
        if not isinstance(failure, NoWheelForPython):
            break
    print(f"{backend.label} on {target.platform}, 3.{minor}: {failure}", file=sys.stderr)
    return "FAILED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    oldest = ["keras==3.0.0", "torch==2.4.0"]
    parser.add_argument("--backend", nargs="+", default=[*built_in_backends(), *oldest])
    parser.add_argument(
        "--minor", nargs="+", type=int, default=[11, 12, 13, 14], help="of Python 3"
    )
    parser.add_argument("--no-torch-indexes", action="store_true", help="ask only the usual index")
    args = parser.parse_args()
    os.environ.setdefault("MACOSX_DEPLOYMENT_TARGET", "14.0")
    needs = tuple(tomllib.loads(PYPROJECT.read_text())["project"]["dependencies"])

    def product_row(platform: str) -> list[str]:
        """No older Python can stand in here, so an error ends the script."""
        sizes = (download_gb(needs, platform, f"3.{minor}") for minor in args.minor)
        return ["tabular-bench", platform, *(f"{gb:.2f} GB" for gb in sizes)]

    def backend_row(backend: Backend, target: Target) -> list[str]:
        where = f"{target.gpu.name}, driver {target.gpu.driver}" if target.gpu else target.platform
        found = (outcome(backend, target, m, not args.no_torch_indexes) for m in args.minor)
        return [backend.label, where, *found]

    with ThreadPoolExecutor(4) as threads:  # most of the time goes in waiting for the index
        futures = [threads.submit(product_row, platform) for platform in PLATFORMS]
        futures += [
            threads.submit(backend_row, backend, target)
            for backend, target in product(map(parse_backend, args.backend), TARGETS)
            if backend.requirements and (not target.gpu or "gpu" in backend.abilities.devices)
        ]
        rows = [future.result() for future in futures]
    print(tabulate(rows, ["", "", *(f"3.{minor}" for minor in args.minor)], "github"))
    return int(any("FAILED" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
