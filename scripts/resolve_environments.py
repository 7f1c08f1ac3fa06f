"""Resolve every built-in environment, and the product itself, for each platform and Python.

Nothing is installed. Exits with 1 if something that should exist does not resolve, or needs a
compiler.
"""

import argparse
import os
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

from tabulate import tabulate

from bench.core.errors import BenchError, Unavailable
from bench.core.shipped import PYPROJECT
from bench.running.resolution import pythons_for, resolutions, resolve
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


def outcome(backend: Backend, target: Target, own: str, torch_indexes: bool) -> str:
    try:
        choice = choose(backend.requirements_on("gpu" if target.gpu else "cpu"), target)
    except Unavailable:
        return "unavailable"
    ways = [way for way in choice.ways if torch_indexes or "--torch-backend" not in " ".join(way)]
    if choice.ways[-1] not in ways:
        return "not checked"
    where = "--python-platform", PLATFORMS[target.platform]
    try:
        found = next(resolutions(replace(choice, ways=ways), pythons_for(backend, own), *where))
    except BenchError as error:
        print(f"{backend.label} on {target.platform}, {own}: {error}", file=sys.stderr)
        return "FAILED"
    other = f" on {found.python}" if found.python != own else ""
    return "FAILED" if found.unbuilt else f"{found.gb:.2f} GB{other}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    oldest = ["keras==3.0.0", "torch==2.4.0"]
    parser.add_argument("--backend", nargs="+", default=[*built_in_backends(), *oldest])
    parser.add_argument("--python", nargs="+", default=["3.14", "3.15"], help="the harness's")
    parser.add_argument("--no-torch-indexes", action="store_true", help="ask only the usual index")
    args = parser.parse_args()
    os.environ.setdefault("MACOSX_DEPLOYMENT_TARGET", "14.0")
    needs = tuple(tomllib.loads(PYPROJECT.read_text())["project"]["dependencies"])

    def product_row(platform: str) -> list[str]:
        found = [resolve(needs, p, "--python-platform", PLATFORMS[platform]) for p in args.python]
        # liac-arff has no wheel, but is pure Python.
        sizes = ("FAILED" if each.unbuilt > 1 else f"{each.gb:.2f} GB" for each in found)
        return ["tabular-bench", platform, *sizes]

    def backend_row(backend: Backend, target: Target) -> list[str]:
        where = f"{target.gpu.name}, driver {target.gpu.driver}" if target.gpu else target.platform
        found = (outcome(backend, target, p, not args.no_torch_indexes) for p in args.python)
        return [backend.label, where, *found]

    with ThreadPoolExecutor(4) as threads:  # most of the time goes in waiting for the index
        futures = [threads.submit(product_row, platform) for platform in PLATFORMS]
        futures += [
            threads.submit(backend_row, backend, target)
            for backend, target in product(map(parse_backend, args.backend), TARGETS)
            if backend.requirements and (not target.gpu or "gpu" in backend.abilities.devices)
        ]
        rows = [future.result() for future in futures]
    print(tabulate(rows, ["", "", *args.python], "github"))
    return int(any("FAILED" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
