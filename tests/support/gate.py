"""What the gates' tests share: simulated runs of one case, and an adapter with faults to order."""

from dataclasses import replace

from msgspec.structs import replace as with_fields
from support.runs import case, simulate

from bench.core.records import Versions

ADAPTER = """{block}
import time

import numpy as np

SLEEP_S, SHARE, CRASH = {sleep_s}, {share}, {crash}


class Line:
    def __init__(self, task):
        pass

    def reset(self, weights, seed):
        self.slope = np.zeros(len(weights[0]))

    def fit(self, x, y, orders, on_epoch):
        if CRASH:
            raise RuntimeError("out of order")
        time.sleep(SLEEP_S)
        for _ in orders[: max(1, round(SHARE * len(orders)))]:
            errors = x @ self.slope - y
            self.slope -= 0.1 * x.T @ errors / len(x)
            on_epoch(np.mean(errors**2))

    def predict(self, x):
        return x @ self.slope

    def synchronize(self):
        pass

    def device(self):
        return "cpu"
"""
SMALL = ("--dataset", "friedman:200", "--model", "relu-100x3", "--epochs", "10")


def adapter(path, *, sleep_s=0, share=1, crash=False, block=""):
    path.parent.mkdir(exist_ok=True)
    path.write_text(ADAPTER.format(block=block, sleep_s=sleep_s, share=share, crash=crash))
    return f"{path}:Line"


def run(number, item=None, *, seeds=5, header=None, **fields):
    """The `number`th run of one case. Its errors depend on the seed alone, as real ones do."""
    rmse = fields.pop("rmse", 100.0)
    created = f"2026-01-01T00:{number // 60:02}:{number % 60:02}+00:00"
    items = item if isinstance(item, list) else [item or case()]
    made = simulate(
        [(each, fields) for each in items],
        noise=0.003,
        rng=number,
        seeds=seeds,
        created=created,
        **header or {},
    )

    def exact(record):
        if getattr(record, "status", None) != "ok":
            return record
        return with_fields(
            record,
            metrics=record.metrics | {"rmse": rmse * (1 + record.seed / 20), "mae": rmse * 0.8},
        )

    return replace(made, records=tuple(map(exact, made.records)))


def with_packages(made, **packages):
    records = (
        with_fields(r, packages=r.packages | packages) if isinstance(r, Versions) else r
        for r in made.records
    )
    return replace(made, records=tuple(records))


def verdicts(judgement):
    return {row.metric: row.verdict for row in judgement.rows}


def row_of(judgement, metric):
    (found,) = (row for row in judgement.rows if row.metric == metric)
    return found
