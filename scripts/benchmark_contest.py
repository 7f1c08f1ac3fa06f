"""Five folds and twenty settings of three models, here and in `plain_contest.py`, on the same rows.

TABLE is whitespace-separated numbers with the target last, such as UCI's concrete.
"""

import argparse
import json
import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
from others import python_with
from timing import timed

import bench
from bench.running.plan import make_plan
from bench.study.catalog import built_in
from bench.study.load import load_study
from bench.study.search import NETWORK_SPACE

FOLDS, SETTINGS = 5, 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, metavar="TABLE")
    parser.add_argument("--epochs", type=int, default=100, help="the most that a network trains")
    parser.add_argument("--plain-folds", type=int, default=FOLDS, help="fewer are scaled to five")
    args = parser.parse_args()
    table, patience = np.loadtxt(args.table), args.epochs // 5
    network = {"base": "relu-100x3", "epochs": args.epochs, "early_stopping": patience}
    study = {"models": {"network": network}}
    options = {"data": args.table, "target": str(table.shape[1]), "folds": FOLDS, "tune": SETTINGS}
    options |= {"model": "network,lightgbm,linear", "backend": "torch,sklearn"}
    (prepared,) = make_plan(load_study(study, **options)).tables.values()
    job = {"x": table[:, :-1], "y": table[:, -1], "epochs": args.epochs, "patience": patience}
    job["folds"] = [prepared.holdout.rows(seed) for seed in range(args.plain_folds)]
    job["spaces"] = {"network": NETWORK_SPACE, "lightgbm": built_in().models["lightgbm"].search}
    python = python_with("optuna", "lightgbm", "scikit-learn", backend="keras")
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        trials = bench.run(study, **options, results=folder, progress=False).trials()
        ours_s = time.perf_counter() - began
        (file := Path(folder, "job")).write_bytes(pickle.dumps(job | {"settings": SETTINGS}))
        plain = json.loads(
            timed(python, Path(__file__).with_name("plain_contest.py"), file)[1].stdout
        )
    plain_s = plain["seconds"] * FOLDS / args.plain_folds
    print(f"Here {ours_s:.0f} s, and the script {plain_s:.0f} s: {plain_s / ours_s:.1f}× sooner")
    for model, errors in plain["errors"].items():
        ours = trials[(trials.model == model) & (trials.seed < args.plain_folds)].rmse.mean()
        print(f"{model}: RMSE {ours:.2f} here, and {np.mean(errors):.2f} there")


if __name__ == "__main__":
    main()
