"""One study in benchopt and here: bike and horsepower, four backends, five seeds, one thread.

BENCHMARK is a benchopt benchmark with the solvers keras, torch, mxnet and sklearn-ols. MXNet needs
an environment of its own there too, so there are two benchopt programs.
"""

import argparse
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from timing import BENCH, timed

from bench.running.process import THREAD_VARIABLES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("benchopt", help="the program, beside Keras, PyTorch and scikit-learn")
    parser.add_argument("benchopt_mxnet", help="the program, beside MXNet")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    times: dict[str, list[float]] = {"benchopt": [], "stock": [], "tuned": []}
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(args.benchmark, Path(folder, "peer"))  # it writes beside itself
        shared = ("run", copy, "-r", 5, "--no-cache", "--no-plot", "--no-display")
        ours = (*BENCH, "run", "--dataset", "bike,horsepower", "--model", "own,linear")
        timed(*ours, "--epochs", 1, "--repeats", 1, cwd=folder)  # builds the environments
        for _ in range(args.rounds):
            peers = (
                (args.benchopt, *shared, "-s", "keras", "-s", "torch", "-s", "sklearn-ols"),
                (args.benchopt_mxnet, *shared, "-s", "mxnet"),
            )
            environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")
            times["benchopt"].append(sum(timed(*peer, env=environment)[0] for peer in peers))
            for loop in ("stock", "tuned"):
                times[loop].append(timed(*ours, "--loop", loop, cwd=folder)[0])
    peer, stock, tuned = map(statistics.median, times.values())
    for name, values in times.items():
        print(f"{name}: {', '.join(f'{value:.1f} s' for value in values)}")
    print(f"{peer / tuned:.1f}× sooner: {peer / stock:.2f}× harness, {stock / tuned:.1f}× loops")


if __name__ == "__main__":
    main()
