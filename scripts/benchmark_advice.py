"""The advice of `run` against plain scripts, which have every core and no settings of ours."""

import argparse
import json
import os
import pickle
import tempfile
from pathlib import Path

import numpy as np
from tabulate import tabulate
from timing import BENCH, timed

import bench
from backends.inputs import Inputs
from bench.running.environments import build
from bench.running.plan import make_plan
from bench.running.progress import SILENT
from bench.study.backend import parse_backend
from bench.study.load import load_study

HERE = Path(__file__).absolute().parent
EXAMPLES = HERE.parent / "examples"
SALES = {"data": EXAMPLES / "sales.csv", "target": "price"}
MODELS = {  # its kind, folder, module and name; what stands for its signature; its data
    "readme": ("keras", EXAMPLES, "wide_deep", "build", lambda columns: None, SALES),
    "residual": (
        "keras",
        HERE / "loop_models",
        "in_keras",
        "residual",
        lambda n: None,
        {"dataset": "bike"},
    ),
    "attention": (
        "torch",
        HERE / "loop_models",
        "in_torch",
        "attention",
        lambda n: None,
        {"dataset": "horsepower"},
    ),
}
MANY = 20


def script_seconds(backend: str, loop: str, folder: Path, trainings: int) -> list[float]:
    recipe = timed(*BENCH, "recipe", "--backend", backend, "--loop", loop)[1].stdout
    (folder / "recipe.py").write_text(recipe)
    python = build(parse_backend(backend), "cpu", SILENT)
    command = python, "-B", HERE / "recipe_scripts/new_models.py", folder / "job", trainings
    return json.loads(timed(*command, env=os.environ | {"PYTHONPATH": str(folder)})[1].stdout)


def one_round(name: str, folder: Path) -> dict[tuple[str, str, int], tuple[float, float]]:
    """`total_s` and the script's seconds, by backend, loop and number of trainings."""
    kind, home, module, function, signature, data = MODELS[name]
    options = {kind: f"{home}/{module}.py:{function}", **data}
    run = bench.run(**options, repeats=3, results=folder, progress=False)
    plan = make_plan(load_study(**options))
    split, case = plan.job(0, 0).split, plan.cases[0]
    inputs = Inputs.named_by(signature, split.x_fit.shape[1], split.columns)
    x, y = (np.float32(array[: split.n_train]) for array in (split.x_fit, split.y_fit))
    job = {"folder": str(home), "module": module, "name": function, "arguments": inputs.arguments}
    job |= {"x": inputs.of(x), "y": y, "epochs": case.epochs, "batch_size": case.batch_size}
    (folder / "job").write_bytes(pickle.dumps(job))
    many = bench.load(run.path, trainings=MANY).rows
    third_s, found = sorted(row.total_s for row in many)[:3][-1], {}
    for one, all_of_them in zip(run.rows, many, strict=True):
        trainings = MANY if all_of_them.total_s <= third_s else 1
        seconds = script_seconds(one.backend, one.loop, folder, trainings)
        found[one.backend, one.loop, 1] = one.total_s, seconds[0]
        if trainings == MANY:
            found[one.backend, one.loop, MANY] = all_of_them.total_s, sum(seconds)
    return found


def compare(name: str, n_rounds: int) -> None:
    """Medians, since a shared machine's speed drifts between a run and its scripts."""
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [one_round(name, Path(scratch)) for _ in range(n_rounds)]
    lines = []
    for way in sorted({way for found in rounds for way in found}, key=lambda way: way[::-1]):
        ours, theirs = np.median([found[way] for found in rounds if way in found], axis=0)
        lines.append([*way, ours, theirs, ours / theirs])
    headers = name, "", "trainings", "total_s", "script", "ratio"
    print(tabulate(lines, headers, "github", floatfmt=".2f"), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=MODELS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for name in args.models or MODELS:
        compare(name, args.rounds)
