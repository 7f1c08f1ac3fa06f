"""The gates' verdicts on planted changes, through the command line."""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from itertools import pairwise, product
from statistics import median
from unittest.mock import patch

from tabulate import tabulate
from timing import BENCH, timed

import bench
from gate_benchmark.project import REQUIREMENTS, TRAININGS, Project, busy_loops, new_project

# The change, its flags, and how often to try it.
SMALL_CHANGES = {
    "unchanged": ({}, (), 10),
    "5% more work": ({"work": 0.05}, (), 10),
    "a 5% sleep": ({"sleep": 0.05}, (), 10),
    "3% more work": ({"work": 0.03}, ("--threshold", "0.01"), 5),
}
FOR_EACH_KIND = {"unchanged": ({}, (), 10), "10% more work": ({"work": 0.1}, (), 5)}
KINDS = ("one thread", "threads", "joblib", "keras", "loader")
_HEADERS = ("Tries", "`worse`", "`same`", "`inconclusive`", "`better`", "Estimates")


def gate(project: Project, *flags: str, command: str = "ab") -> dict:
    arguments = (command, "--base", "HEAD", "--study", "study.toml", "--format", "json", *flags)
    done = subprocess.run([*BENCH, *arguments], cwd=project.folder, capture_output=True, text=True)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def training(output: dict) -> dict:
    return next(row for row in output["rows"] if row["metric"] == "train_s")


def _outputs(project: Project, flags: tuple, count: int, at_once: int, command: str) -> list[dict]:
    with busy_loops(), ThreadPoolExecutor(at_once) as threads:
        return list(threads.map(lambda _: gate(project, *flags, command=command), range(count)))


def _line(outputs: list[dict]) -> list:
    found = Counter(output["verdict"] for output in outputs)
    points = sorted(100 * (training(output)["ratio"] - 1) for output in outputs)
    counts = (found[verdict] for verdict in ("worse", "same", "inconclusive", "better"))
    return [len(outputs), *counts, f"{points[0]:+.1f}% to {points[-1]:+.1f}%"]


def _table(trainings: tuple[str, ...], changes: dict, at_once: int, command: str) -> None:
    lines = []
    for name, (label, (change, flags, count)) in product(trainings, changes.items()):
        with new_project(name) as project:
            project.plant(**change)
            outputs = _outputs(project, flags, count, at_once, command)
        lines.append([name, label, *_line(outputs)])
        others = Counter(
            (row["metric"], row["verdict"])
            for o in outputs
            for row in o["rows"]
            if row["verdict"] != "same"
        )
        print(*lines[-1], f"{training(outputs[0])['base']:.2f} s", dict(others), file=sys.stderr)
    print(tabulate(lines, ["Training", "Change", *_HEADERS], "github"))


def verdicts(at_once: int) -> None:
    _table(("numpy",), SMALL_CHANGES, at_once, "ab")


def kinds(at_once: int, only: list[str]) -> None:
    _table(tuple(only), FOR_EACH_KIND, at_once, "check")


def _alone_s(project: Project) -> float:
    arguments = ("run", "study.toml", "--repeats", "3", "--format", "json")
    return json.loads(timed(*BENCH, *arguments, cwd=project.folder)[1].stdout)["rows"][0]["train_s"]


def moved(at_once: int) -> None:
    lines = []
    for before, after in pairwise((*KINDS[:3], KINDS[0])):
        with new_project(before) as project:
            ratios = []
            for _ in range(5):  # in turns, since the machine's speed drifts
                project.write("src/pkg/train.py", TRAININGS[before])
                base_s = _alone_s(project)
                project.write("src/pkg/train.py", TRAININGS[after])
                ratios.append(_alone_s(project) / base_s)
            alone = f"{100 * (median(ratios) - 1):+.1f}%"
            lines.append([before, after, *_line(_outputs(project, (), 5, at_once, "check")), alone])
    print(tabulate(lines, ["From", "To", *_HEADERS, "`run`, on a quiet machine"], "github"))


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
                with patch("bench.gate.live.can_share_core", return_value=shared):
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
