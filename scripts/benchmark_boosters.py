"""Each booster against a plain script that calls its library on the same rows.

Exits with 1 if their errors differ. The ratios are the harness's times over the script's.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from bench.preparing.table import Table
from bench.running.executor import measure
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.pool import WorkerPool
from bench.running.process import THREAD_VARIABLES
from bench.study.load import load_study

PLAIN = Path(__file__).with_name("plain_boosters.py")
TIMES = ("train_s", "train_cpu_s")


def plain(python: Path, library: str, table: Table, seed: int) -> dict[str, float]:
    """From the dataset's own file, so that nothing of the harness's encoding reaches it."""
    columns = [feature.column for feature in table.features]
    source = pd.read_parquet(table.dataset.file).iloc[table.sheet_rows]
    splits = {
        "categories": [column.name for column in columns if column.kind == "category"],
        "rows": {seed: [rows.tolist() for rows in table.holdout.rows(seed)]},
    }
    with tempfile.TemporaryDirectory() as folder:
        names = [column.name for column in (*columns, table.target)]
        source[names].to_csv(Path(folder, "table.csv"), index=False)
        Path(folder, "splits.json").write_text(json.dumps(splits))
        one_thread = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")
        return json.loads(subprocess.check_output([python, PLAIN, library, folder], env=one_thread))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="bike,diamonds:2000", help="default: %(default)s")
    parser.add_argument("--model", default="xgboost,lightgbm,catboost", help="default: all three")
    parser.add_argument("--repeats", type=int, default=5, help="default: 5")
    plan = make_plan(load_study(**vars(parser.parse_args())))
    rows = []
    with closing(WorkerPool(plan.deployment(this_machine()))) as pool:
        pool.start(plan.cases)
        for index, case in enumerate(plan.cases):
            pairs = []
            for seed in plan.study.run.seeds:  # in turns, so that both meet the same machine
                trial = measure(pool, plan.job(index, seed)).trial
                if trial.status != "ok":
                    sys.exit(f"{case.model}: {trial.reason}")
                python, table = pool.started(case).python, plan.tables[case.checksum]
                pairs.append((trial.metrics, plain(python, case.model, table, seed)))
            errors = [
                statistics.fmean(m["rmse"] for m in side) for side in zip(*pairs, strict=True)
            ]
            seconds = statistics.median(theirs["train_s"] for _, theirs in pairs)
            ratios = [statistics.median(a[name] / b[name] for a, b in pairs) for name in TIMES]
            same = all(abs(a["rmse"] / b["rmse"] - 1) < 1e-6 for a, b in pairs)
            rows.append([case.dataset, case.model, *errors, same, seconds, *ratios])
    headers = ["dataset", "model", "RMSE", "script's", "equal", "script's s", "wall", "CPU"]
    print(tabulate(rows, headers, "pipe", floatfmt=".3f"))
    return 0 if all(row[4] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
