"""Time and memory from a large CSV to arrays, against pandas with a ColumnTransformer.

Every measurement has a fresh process, and the two sides take turns. Imports are off the clock
but count towards memory. Exits with 1 if a target is missed.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

COLUMNS = 20
KINDS = ("numbers", "mixed")
_BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class Cost:
    time_s: float
    peak_mb: float
    matrix_mb: float


def write_table(path: Path, kind: str, n_rows: int) -> None:
    """Numbers with all their digits; `mixed` has four categories, and gaps in four numbers."""
    random = np.random.RandomState(0)
    for start in range(0, n_rows, _BLOCK_ROWS):
        x = random.normal(size=(min(_BLOCK_ROWS, n_rows - start), COLUMNS - 1))
        table = pd.DataFrame(x).add_prefix("x")
        table["y"] = x.sum(axis=1) + random.normal(size=len(x))
        if kind == "mixed":
            for i in range(4):
                table[f"x{i}"] = random.choice(["north", "south", "east", "west", "other"], len(x))
                table[f"x{i + 4}"] = table[f"x{i + 4}"].mask(random.rand(len(x)) < 0.05)
        table.to_csv(path, mode="a", header=not start, index=False)


def product() -> Callable[[str], int]:
    """All that a run does before its first trial, the checksum and the profile included."""
    from bench.core.scaling import Scaling
    from bench.preparing.profile import profile
    from bench.preparing.split import prepare
    from bench.preparing.table import load
    from bench.study.dataset import Dataset

    def ready(file: str) -> int:
        table = load("large", Dataset(file=file, target="y"))
        profile(table)
        prepare(table, Scaling(), 0)
        return table.n_rows * (table.n_features + 1)

    return ready


def reference() -> Callable[[str], int]:
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    def ready(file: str) -> int:
        table = pd.read_csv(file)
        y = table.pop("y")
        numbers = make_pipeline(SimpleImputer(), StandardScaler())
        transformer = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            (OneHotEncoder(sparse_output=False), make_column_selector(dtype_exclude="number")),
        )
        return int(transformer.fit_transform(table).size + y.size)

    return ready


SIDES = {"product": product, "reference": reference}


def measure_here(side: str, file: str) -> None:
    ready = SIDES[side]()
    start = time.perf_counter()
    cells = ready(file)
    time_s = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    print(json.dumps([time_s, peak_mb, 8 * cells / 1e6]))


def measure(side: str, file: Path) -> Cost:
    command = [sys.executable, __file__, "--measure", side, str(file)]
    return Cost(*json.loads(subprocess.check_output(command)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure_here(*args.measure)
        return 0

    rows, missed = [], False
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as scratch:
            large, small = Path(scratch, "large.csv"), Path(scratch, "small.csv")
            write_table(large, kind, args.rows)
            write_table(small, kind, args.rows // 10)
            turn = (("product", large), ("reference", large), ("product", small))
            rounds = [[measure(*what) for what in turn] for _ in range(args.repeats)]
        ours, theirs, tenth = (
            statistics.median(cost.time_s for cost in side) for side in zip(*rounds, strict=True)
        )
        peak_mb = max(costs[0].peak_mb for costs in rounds)
        for what, top, bottom, unit, most in (
            ("time ÷ pandas and scikit-learn", ours, theirs, "s", 1.5),
            ("peak memory ÷ float64 matrix", peak_mb, rounds[0][0].matrix_mb, "MB", 4),
            ("time ÷ time for a tenth of the rows", ours, tenth, "s", 12),
        ):
            missed |= top / bottom > most
            rows.append([kind, what, f"{top:.3g} ÷ {bottom:.3g} {unit}", top / bottom, most])
    print(f"{args.rows:,} rows × {COLUMNS} columns, medians of {args.repeats}")
    print(tabulate(rows, ["table", "ratio", "from", "is", "at most"], floatfmt=".2f"))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
