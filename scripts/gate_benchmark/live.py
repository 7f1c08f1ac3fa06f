"""Real comparisons of a small PyTorch training, through each gate's own command line."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from statistics import median

import numpy as np
from tabulate import tabulate

import backends
from bench.gate.rules import BASELINE_RUNS
from bench.running import environments
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.progress import SILENT
from bench.study.backend import parse_backend
from bench.study.load import load_study
from gate_benchmark.load import competing

HERE = Path(__file__).parent
Gate = Callable[[], str]  # judges the folder's subject.py, and gives the verdict


def _write_subject(path: Path, fault: str = "none", size: float = 0.0) -> None:
    requirements = json.dumps(parse_backend("torch").requirements)
    block = f'# dependencies = {requirements}\n# [tool.bench]\n# loops = ["stock", "tuned"]\n'
    source = (HERE / "subject.py").read_text().replace('"none", 0.0', f'"{fault}", {size}')
    path.write_text(f"# /// script\n{block}# ///\n{source}")


def _bench(folder: Path, epochs: int, arguments: str) -> str:
    options = f"{arguments} --dataset bike --epochs {epochs} --format json".split()
    done = subprocess.run(
        [sys.executable, "-m", "bench", *options], cwd=folder, capture_output=True, text=True
    )
    if done.returncode not in (0, 1) or not done.stdout:
        raise SystemExit(done.stderr)
    verdict = json.loads(done.stdout)
    for row in verdict["rows"]:
        if row["metric"] == "status":
            raise SystemExit(row["reason"])
        if row["verdict"] != "same":
            told = f"{row['case']}, {row['metric']}: {row['ratio']:.3f} {row['verdict']}"
            print(f"    {told}", file=sys.stderr)
    return verdict["verdict"]


def _ab(folder: Path, epochs: int) -> Gate:
    _write_subject(folder / "base.py")
    return lambda: _bench(folder, epochs, "ab base.py:Subject subject.py:Subject --model own")


def _check(folder: Path, epochs: int) -> Gate:
    def gate() -> str:
        cases = "--model own,tanh-dropout --loop stock,tuned"
        return _bench(folder, epochs, f"check --backend subject.py:Subject {cases}")

    for _ in range(BASELINE_RUNS):
        gate()
    return gate


def _pytest_benchmark(folder: Path, epochs: int) -> Gate:
    torch = parse_backend("torch")
    python = (
        sys.executable if environments.is_here(torch) else environments.build(torch, "cpu", SILENT)
    )
    tools = folder / "tools"
    environments.uv("pip", "install", "--python", python, "--target", tools, "pytest-benchmark")
    shutil.copytree(Path(backends.__file__).parent, tools / "backends")
    shutil.copy(HERE / "peer.py", folder / "test_peer.py")
    plan = make_plan(load_study(dataset="bike", model="own", backend="torch"))
    split = plan.split(plan.cases[0], 0)
    np.savez(folder / "training.npz", np.float32(split.x_train), np.float32(split.y_train), epochs)

    def pytest(*options: str) -> str:
        done = subprocess.run(
            [python, "-m", "pytest", "-q", "test_peer.py", *options],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(tools), "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode and "Performance has regressed" not in done.stdout:
            raise SystemExit(done.stdout)
        return "worse" if done.returncode else "same"

    def gate() -> str:
        """Against a baseline of its own each time, so that one unlucky run does not decide all."""
        subject = folder / "subject.py"
        source = subject.read_text()
        _write_subject(subject)
        pytest("--benchmark-autosave")
        subject.write_text(source)
        return pytest("--benchmark-compare", "--benchmark-compare-fail=mean:5%")

    return gate


# Each gate with the slowdown that it is to find.
GATES = {"ab": (_ab, 0.10), "check": (_check, 0.20), "pytest-benchmark": (_pytest_benchmark, 0.10)}


def _trials(
    name: str, folder: Path, unchanged: int, slowed: int, epochs: int
) -> list[list[object]]:
    prepare, size = GATES[name]
    _write_subject(folder / "subject.py")
    gate, table = prepare(folder, epochs), []
    faults = [("none", 0.0, unchanged), ("work", size, slowed), ("sleep", size, slowed)]
    # Training is deterministic, so one trial of the mistake says what any number would.
    for fault, amount, count in [*faults, ("epochs", 0.1, 1)]:
        _write_subject(folder / "subject.py", fault, amount)
        change = {"none": "unchanged", "epochs": "a tenth of the epochs"}.get(fault)
        change = change or f"{amount:.0%} {fault}"
        verdicts, seconds = [], []
        for _ in range(count):
            began = time.monotonic()
            verdicts.append(gate())
            seconds.append(time.monotonic() - began)
            print(f"{name}, {change}: {verdicts[-1]} in {seconds[-1]:.0f} s", file=sys.stderr)
        if count:
            counts = [verdicts.count("worse"), verdicts.count("inconclusive")]
            table.append([name, change, count, *counts, median(seconds), max(seconds)])
    return table


def main(unchanged: int, slowed: int, gate: list[str] | None, load: bool, epochs: int) -> None:
    table = []
    with competing() if load else nullcontext():
        for name in gate or GATES:
            with tempfile.TemporaryDirectory() as folder:
                table += _trials(name, Path(folder), unchanged, slowed, epochs)
    print(f"{this_machine().name}, {'under a bursty load' if load else 'with no added load'}.")
    print(
        f"Every trial has fresh processes; `check` has 4 cases and {BASELINE_RUNS} earlier runs.\n"
    )
    headers = ["Gate", "Change", "Trials", "Worse", "Inconclusive", "Median s", "Longest s"]
    print(tabulate(table, headers, "pipe", floatfmt=".0f"))
