"""`history` over many stored default runs, with one slowdown planted in them."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import numpy as np
from msgspec.structs import replace
from timing import BENCH, timed

from bench.core.records import Predictions, Record, Versions
from bench.core.trial import Trial
from bench.preparing.profile import profile
from bench.running.plan import Plan, make_plan
from bench.running.runner import Context, new_header
from bench.store import writer
from bench.study.load import load_study

SLOWED = "torch"


def _trials(plan: Plan, machine: str, slower: float, draw: np.random.Generator) -> list[Record]:
    """Simulated figures, in records of the size that a real run writes."""
    records: list[Record] = []
    for index, case in enumerate(plan.cases):
        load = 1.5 if draw.random() < 0.02 else 1
        level = plan.effort(case) * draw.lognormal(0, 0.03) * load
        epochs = case.epochs or 0
        validated = epochs * (case.dataset != "spend")
        values = draw.normal(1000, 200, plan.tables[case.checksum].n_rows // 5).round(6).tolist()
        records.append(Predictions(case=index, seed=0, true=values, predicted=values))
        for seed in plan.study.run.seeds:
            noise = draw.lognormal(0, 0.02, 3).tolist()
            train_s = float(level * noise[0] * (slower if case.backend == SLOWED else 1))
            error = 100 + index + seed / 7
            records.append(
                Trial(
                    **{"case": index, "seed": seed, "status": "ok", "machine": machine},
                    **{"n_train": 467, "n_validation": 117, "n_test": 147, "n_features": 35},
                    metrics={
                        "rmse": error,
                        "mae": error,
                        "r2": 1 / error,
                        "peak_rss_mb": 300 * noise[2],
                    }
                    | dict.fromkeys(("train_s", "train_cpu_s"), train_s)
                    | dict.fromkeys(("predict_s", "predict_latency_s"), 1e-4 * noise[1] * load),
                    epoch_s=draw.random(epochs).round(6).tolist(),
                    losses=draw.random(epochs).round(6).tolist(),
                    validation_losses=draw.random(validated).round(6).tolist(),
                )
            )
    return records


def generate(results: Path, runs: int) -> Plan:
    """Half way through, an upgrade makes one backend 25% slower."""
    plan, draw = make_plan(load_study()), np.random.default_rng(0)
    first, profiles = (
        new_header(plan, Context()),
        [profile(table) for table in plan.tables.values()],
    )
    for number in range(runs):
        created = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=8 * number)
        header = replace(
            first, id=f"run-{number:05}", created=created.isoformat(), commit=f"{number:012x}"[::-1]
        )
        upgraded = number >= runs // 2
        versions = [
            Versions(
                backend=name,
                device="cpu",
                machine=header.machine,
                version=(version := "2.0" if upgraded and name == SLOWED else "1.0"),
                packages={"python": "3.11.7", "numpy": "2.0.0", name: version},
            )
            for name in plan.backends
        ]
        trials = _trials(plan, header.machine.name, 1.25 if upgraded else 1, draw)
        with writer.appending(writer.create(header, results)) as append:
            for record in (*profiles, *versions, *trials):
                append(record)
    return plan


def main(runs: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        plan = generate(Path(folder), runs)
        size_mb = sum(path.stat().st_size for path in Path(folder).iterdir()) / 2**20
        command = (*BENCH, "history", "--results", folder)
        seconds = [timed(*command)[0] for _ in range(repeats)]
        rows = json.loads(timed(*command, "--format", "json")[1].stdout)["rows"]
    planted = sum(case.backend == SLOWED for case in plan.cases)
    changes = [(row, change) for row in rows for change in row["changes"]]
    found = sum(
        (row["backend"], row["metric"], change["index"]) == (SLOWED, "train_s", runs // 2)
        for row, change in changes
    )
    print(f"{runs:,} runs of {len(plan.cases)} cases, {size_mb:.0f} MB, in the page cache")
    print(f"history: {median(seconds):.2f} s (median of {repeats}; longest {max(seconds):.2f} s)")
    print(f"{found} of {planted} planted change points found at the very run")
    print(f"{len(changes) - found} others in {len(rows)} timelines")
