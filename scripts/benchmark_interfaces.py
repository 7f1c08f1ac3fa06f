"""What each way of measuring your own model costs, through the CLI, the Python API and pytest.

The models are nearly free, so that the times are the harness's own.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from gate_benchmark.project import Project
from tabulate import tabulate
from timing import BENCH, timed

from bench.running.executor import measure
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.pool import WorkerPool
from bench.study.load import load_study

_MODELS = """\
import numpy as np

REPEATS = {repeats}


def fit(X, y):
    for _ in range(REPEATS):
        np.sort(np.resize(y, 400_000))
    mean = float(y.mean())
    return lambda X: np.full(len(X), mean)


def ridge():
    from sklearn.linear_model import Ridge

    return Ridge()


def in_keras(n_features):
    import keras

    return keras.Sequential([keras.Input([n_features]), keras.layers.Dense(1)])


def in_torch(n_features):
    import torch

    return torch.nn.Linear(n_features, 1)
"""
_NETWORK = {"loop": "tuned", "epochs": 1, "batch_size": 4096}
_TRAIN = {"train": "models.py:fit"}
# The command, and its options.
FEATURES = {
    "--train": ("run", _TRAIN),
    "--input frame": ("run", _TRAIN | {"input": "frame"}),
    "--group": ("run", _TRAIN | {"group": "shop"}),
    "--estimator": ("run", {"estimator": "models.py:ridge"}),
    "--keras": ("run", {"keras": "models.py:in_keras", "backend": "keras-jax"} | _NETWORK),
    "--torch": ("run", {"torch": "models.py:in_torch"} | _NETWORK),
    "verify --torch": ("verify", {"torch": "models.py:in_torch", "loop": "stock,tuned"}),
    "ab --base": ("ab", _TRAIN | {"base": "HEAD~1"}),
    "check --base": ("check", _TRAIN | {"base": "HEAD~1"}),
    "check": ("check", _TRAIN),
    "bisect --base": ("bisect", _TRAIN | {"base": "HEAD~4"}),
}


def table(n_rows: int, *, mixed: bool = True) -> pd.DataFrame:
    """20 features. Where `mixed`, three are categories, one is a date and two have gaps."""
    random = np.random.RandomState(0)
    frame = pd.DataFrame(random.lognormal(size=(n_rows, 20))).add_prefix("x")
    frame["y"] = frame.x9 + frame.x10 * frame.x11 + random.normal(size=n_rows)
    if mixed:
        for name, levels in (("x0", 3), ("x1", 7), ("x2", 30)):
            frame[name] = random.choice([f"kind {i}" for i in range(levels)], n_rows)
        frame["x3"] = pd.Timestamp("2020") + pd.to_timedelta(random.randint(900, size=n_rows), "D")
        frame[["x4", "x5"]] = frame[["x4", "x5"]].mask(random.rand(n_rows, 2) < 0.03)
    return frame.rename(columns={"x2": "shop"})


def _commands(command: str, options: dict) -> dict[str, tuple]:
    """By interface, for those that have the feature."""
    flags = (part for k, v in options.items() for part in (f"--{k.replace('_', '-')}", v))
    found = {"CLI": (*BENCH, command, *flags)}
    if command in ("run", "ab", "check"):
        found["Python"] = (
            sys.executable,
            "-c",
            f"import bench; print(bench.{command}(**{options}))",
        )
    if command == "run":
        Path("test_it.py").write_text(
            f"def test(benchmark_training): benchmark_training(**{options})"
        )
        found["pytest"] = (sys.executable, "-B", "-m", "pytest", "test_it.py")
    return found


def _time_features(n_rows: int, names: list[str]) -> dict[tuple[str, str], float]:
    data = {"data": f"{n_rows}.parquet", "target": "y"}
    table(n_rows).to_parquet(data["data"])
    timed(*_commands("check", _TRAIN | data)["CLI"], "--accept")
    return {
        (name, interface): timed(*line, ok=(0, 1) if command == "bisect" else (0,))[0]
        for name, (command, options) in FEATURES.items()
        if name in names
        for interface, line in _commands(command, options | data).items()
    }


def features(rows: list[int], only: list[str]) -> None:
    """Seconds for five seeds, or for a verdict, in a git repository."""
    project = Project(Path.cwd(), "numpy")
    project.write(".gitignore", "results/\n*.parquet\ntest_it.py\n")
    for repeats in (10, 10, 20, 20, 20):  # the third commit is the one for `bisect` to find
        project.write("models.py", _MODELS.format(repeats=repeats))
        project.commit()
    times = {n_rows: _time_features(n_rows, only) for n_rows in rows}
    columns = [(n_rows, way) for n_rows in rows for way in ("CLI", "Python", "pytest")]
    lines = [[name, *(times[n].get((name, way)) for n, way in columns)] for name in only]
    print(tabulate(lines, ["", *(f"{way}, {n:,}" for n, way in columns)], "github", floatfmt=".1f"))


def frames(rows: list[int], only: list[str]) -> None:
    """A trial's whole cost with a frame, over that with arrays: sent, built and scored."""
    Path("models.py").write_text(_MODELS.format(repeats=0))
    for mixed in (False, True):
        data, seconds = table(max(rows), mixed=mixed), {}
        for kind in ("arrays", "frame"):
            plan = make_plan(load_study(data=data, target="y", input=kind, **_TRAIN))
            with closing(WorkerPool(plan.deployment(this_machine()))) as pool:
                times = []
                for seed in range(6):
                    job, began = plan.job(0, seed), time.perf_counter()
                    assert measure(pool, job).trial.status == "ok"
                    times.append(time.perf_counter() - began)
            seconds[kind] = statistics.median(times[1:])
        arrays, frame = seconds.values()
        name = "mixed columns" if mixed else "numbers"
        print(f"{name}: frame {frame:.2f} s, arrays {arrays:.2f} s, {frame / arrays:.2f}×")


def main() -> None:
    parts = {part.__name__: part for part in (features, frames)}
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=" ".join(f"{k}: {v.__doc__}" for k, v in parts.items())
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rows", type=int, nargs="+", default=[700, 1_000_000])
    parser.add_argument("--only", action="append", choices=FEATURES, metavar="FEATURE")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        parts[args.part](args.rows, args.only or list(FEATURES))


if __name__ == "__main__":
    main()
