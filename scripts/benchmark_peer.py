"""One study in benchopt and here: bike and horsepower, four backends, five seeds, one thread.

`peer/` is that study as a benchopt benchmark, written as each framework's quickstart teaches. Its
environments are built with this package's framework versions, off the clock. MXNet needs its own.
"""

import argparse
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from others import python_with
from timing import BENCH, timed

from bench.running.process import THREAD_VARIABLES
from bench.study.backend import parse_backend

HERE = Path(__file__).absolute().parent
NEEDS = ("benchopt==1.10.*", "scikit-learn", "pandas")


def benchopt(backend: str, *more: str) -> tuple[object, ...]:
    return python_with(*NEEDS, *more, backend=backend), "-m", "benchopt"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--loop", nargs="+", choices=("stock", "tuned"), default=["tuned"])
    args = parser.parse_args()
    solvers = {
        benchopt("keras", "pyarrow", *parse_backend("torch").requirements): (
            *("-s", "keras", "-s", "torch", "-s", "sklearn-ols"),
        ),
        benchopt("mxnet", "pyarrow<18"): ("-s", "mxnet"),
    }
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")
    environment["PEER_TABLES"] = str(HERE.parent / "datasets")
    times: dict[str, list[float]] = {name: [] for name in ("benchopt", *args.loop)}
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(HERE / "peer", Path(folder, "peer"))  # it writes beside itself
        theirs = ("run", copy, "-r", 5, "--no-cache", "--no-plot", "--no-display")
        ours = (*BENCH, "run", "--dataset", "bike,horsepower", "--model", "own,linear")
        timed(*ours, "--epochs", 1, "--repeats", 1, cwd=folder)  # builds the environments
        for _ in range(args.rounds):
            commands = ((*program, *theirs, *chosen) for program, chosen in solvers.items())
            times["benchopt"].append(sum(timed(*c, env=environment)[0] for c in commands))
            for loop in args.loop * 3:
                times[loop].append(timed(*ours, "--loop", loop, cwd=folder)[0])
    peer_s = statistics.median(times["benchopt"])
    for name, values in times.items():
        seconds = ", ".join(f"{value:.1f} s" for value in values)
        print(f"{name}: {seconds}; {peer_s / statistics.median(values):.1f}× sooner")


if __name__ == "__main__":
    main()
