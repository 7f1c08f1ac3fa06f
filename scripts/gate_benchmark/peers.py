"""Time to a verdict on one unchanged NumPy training: here and in asv."""

import json
import os
import subprocess
import time
from statistics import median

from others import python_with
from tabulate import tabulate
from timing import BENCH

from gate_benchmark.project import busy_loops, new_project

_ASV = {"version": 1, "project": "pkg", "repo": ".", "branches": ["main"]}
_ASV |= {"environment_type": "virtualenv", "matrix": {"req": {"numpy": []}}}
_BENCHMARK = """\
import numpy as np

from pkg.train import fit

X, y = np.random.RandomState(0).randn(584, 35), np.random.RandomState(1).randn(584)


def time_fit():
    fit(X, y)
"""


def main(rounds: int) -> None:
    asv = [python_with("asv==0.6.6", "virtualenv"), "-m", "asv"]
    with new_project("numpy") as project:
        (project.folder / "benchmarks").mkdir()
        project.write("benchmarks/__init__.py", "")
        project.write("benchmarks/training.py", _BENCHMARK)
        project.write("asv.conf.json", json.dumps(_ASV))
        project.write("pyproject.toml", '[project]\nname = "pkg"\nversion = "1"\n')
        project.write(".gitignore", "env/\nresults/\n")
        project.commit()
        project.commit()
        commands = {
            "ab --base": [*BENCH, "ab", "--base", "HEAD~1", "--study", "study.toml"],
            "asv continuous": [
                *asv,
                "continuous",
                "--factor=1.03",
                "--interleave-rounds",
                "HEAD~1",
                "HEAD",
            ],
        }

        def run(name: str, command: list[str]) -> tuple[float, str]:
            variables = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            began = time.perf_counter()
            done = subprocess.run(
                command,
                cwd=project.folder,
                env=os.environ | variables,
                capture_output=True,
                text=True,
            )
            lines = done.stdout.strip().splitlines() or [done.stderr]
            return time.perf_counter() - began, lines[-1 if "asv" in name else 0].partition(":")[0]

        run("asv", [*asv, "machine", "--yes"])
        run("asv", [*commands["asv continuous"], "--quick"])  # builds its environment and wheels
        with busy_loops():
            tried = [
                {name: run(name, line) for name, line in commands.items()} for _ in range(rounds)
            ]
    ours = median(one["ab --base"][0] for one in tried)
    table = []
    for name in commands:
        seconds, verdicts = zip(*(one[name] for one in tried), strict=True)
        times = ", ".join(f"{value:.1f}" for value in seconds)
        table.append([name, times, f"{median(seconds) / ours:.1f}×", "; ".join(verdicts)])
    print(tabulate(table, ["", "Seconds", "Median over ours", "Verdicts"], "github"))
