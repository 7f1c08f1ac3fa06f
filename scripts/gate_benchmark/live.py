"""The gates' verdicts on planted changes, through the command line."""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from unittest.mock import patch

from tabulate import tabulate
from timing import BENCH

import bench
from gate_benchmark.project import REQUIREMENTS, Project, busy_loops, new_project

# The change, its flags, and how often to try it on the NumPy and on the PyTorch training.
CHANGES = {
    "unchanged": ({}, (), 88, 12),
    "5% more work": ({"work": 0.05}, (), 16, 4),
    "a 5% sleep": ({"sleep": 0.05}, (), 16, 4),
    "3% more work": ({"work": 0.03}, ("--threshold", "0.01"), 8, 2),
}


def gate(project: Project, *flags: str, command: str = "ab") -> dict:
    arguments = (command, "--base", "HEAD", "--study", "study.toml", "--format", "json", *flags)
    done = subprocess.run([*BENCH, *arguments], cwd=project.folder, capture_output=True, text=True)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def training(output: dict) -> dict:
    return next(row for row in output["rows"] if row["metric"] == "train_s")


def _tries(name: str, label: str, change: dict, flags: tuple, count: int, at_once: int = 1) -> list:
    with new_project(name) as project, ThreadPoolExecutor(at_once) as threads:
        project.plant(**change)
        outputs = list(threads.map(lambda _: gate(project, *flags), range(count)))
    found = Counter(output["verdict"] for output in outputs)
    points = sorted(100 * (training(output)["ratio"] - 1) for output in outputs)
    near = sum(abs(point - 100 * sum(change.values())) <= 1.5 for point in points)
    line = [name, label, count, *(found[v] for v in ("worse", "same", "inconclusive", "better"))]
    line += [f"{points[0]:+.1f}% to {points[-1]:+.1f}%", near]
    print(*line, f"{1000 * training(outputs[0])['base']:.0f} ms", file=sys.stderr)
    return line


def _print(lines: list) -> None:
    verdicts = ["worse", "same", "inconclusive", "better"]
    print(tabulate(lines, ["", "Change", "Tries", *verdicts, "Estimates", "Within 1.5"], "github"))


def verdicts(at_once: int) -> None:
    with busy_loops():
        _print(
            [
                _tries(name, label, change, flags, counts[place], at_once)
                for place, name in enumerate(("numpy", "torch"))
                for label, (change, flags, *counts) in CHANGES.items()
            ]
        )


def keras() -> None:
    changes = {
        "10% more work": ({"work": 0.1}, (), 1),
        "unchanged": ({}, ("--max-seconds", "20"), 10),
    }
    _print([_tries("keras", label, *tried) for label, tried in changes.items()])


def faults() -> None:
    edits = {
        "a worse RMSE": ("src/pkg/train.py", "0.002", "0.00002"),
        "a broken import": ("src/pkg/helper.py", "import time", "import tiem"),
        "more epochs in the study file": ("study.toml", "epochs = 5", "epochs = 6"),
    }
    with busy_loops():
        for label, (file, old, new) in edits.items():
            with new_project("numpy") as project:
                project.write(file, (project.folder / file).read_text().replace(old, new))
                output = gate(project, "--machine", "another", command="check")
            print(
                f"{label}:", [row["metric"] for row in output["rows"] if row["verdict"] == "worse"]
            )


def memory() -> None:
    """More passes over memory, and the same passes over an array that no longer fits the cache."""
    changes = {
        "10% more passes": ("src/pkg/helper.py", "= 100", "= 110"),
        "8 MB in place of 0.5 MB": ("src/pkg/train.py", "65_536)), 0", "65_536)), 1"),
    }
    for label, (file, old, new) in changes.items():
        with new_project("memory") as project, chdir(project.folder):
            project.write(file, (project.folder / file).read_text().replace(old, new))
            for shared in (True, False):
                with patch("bench.gate.evidence.can_share_core", return_value=shared):
                    judged = bench.ab(base="HEAD", study="study.toml", repeats=24, progress=False)
                row = judged.summary().set_index("metric").loc["train_s"]
                way = "one core" if shared else "turns"
                print(f"{label}, {way}: {row.ratio:.3f} ({row.low:.3f}-{row.high:.3f})")


def upgrade() -> None:
    with new_project("keras") as project:
        project.write("requirements.txt", "tensorflow-cpu==2.15.1\nkeras==2.15.0")
        project.commit()
        project.write("requirements.txt", "\n".join(REQUIREMENTS["keras"]))
        project.commit()
        arguments = ("ab", "--base", "HEAD~1", "--study", "study.toml")
        subprocess.run([*BENCH, *arguments], cwd=project.folder)
