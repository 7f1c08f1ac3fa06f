"""The printed recipes against the usual loops, in plain scripts: wall time after the imports."""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from tabulate import tabulate
from timing import BENCH, timed

from bench.running.environments import build
from bench.running.progress import SILENT
from bench.study.backend import parse_backend

SCRIPTS = Path(__file__).absolute().with_name("recipe_scripts")
SAMPLE = 3  # trainings with `fit`, which takes as long for each; they are scaled to 20


def seconds(script: str, backend: str, way: str, *arguments: object) -> list[float]:
    """`way` is a loop of the recipe's, or one of the script's own."""
    python = build(parse_backend(backend), "cpu", SILENT)
    with tempfile.TemporaryDirectory() as folder:
        if way in ("tuned", "compiled"):
            recipe = timed(*BENCH, "recipe", "--backend", backend, "--loop", way)[1].stdout
            Path(folder, "recipe.py").write_text(recipe)
            way = "recipe"
        env = os.environ | {"PYTHONPATH": folder, "TMPDIR": folder}
        env["KERAS_BACKEND"] = backend.partition("-")[2] or "tensorflow"
        return json.loads(timed(python, SCRIPTS / script, way, *arguments, env=env)[1].stdout)


def keras(model: str) -> None:
    times = {}
    for backend in ("keras", "keras-jax"):
        for way in ("fit", "steps", "tuned"):
            n_trainings = 20 if way == "tuned" else SAMPLE
            first, *later = seconds("folds_in_keras.py", backend, way, model, n_trainings)
            times[backend, way] = first, first + 19 * statistics.fmean(later)
    rows = [
        (
            *key,
            first,
            every,
            times[key[0], "fit"][0] / first,
            times[key[0], "fit"][1] / every,
            times["keras", "fit"][1] / every,
        )
        for key, (first, every) in times.items()
    ]
    headers = model, "", "first", "20", "first, sooner", "20, sooner", "than TensorFlow's fit"
    print(tabulate(rows, headers, "github", floatfmt=".2f"))


def torch(model: str) -> None:
    ways = "loader", "slices", "tuned", "compiled"
    times = {way: seconds("small_in_torch.py", "torch", way, model) for way in ways}
    warm = {way: statistics.median(each[1:]) for way, each in times.items()}
    rows = [(w, times[w][0], s, warm["loader"] / s, warm["slices"] / s) for w, s in warm.items()]
    headers = model, "first", "warm", "sooner than DataLoader", "than slices"
    print(tabulate(rows, headers, "github", floatfmt=".3f"))


if __name__ == "__main__":
    MODELS = {"skip": keras, "named": keras, "norm": torch, "dropout": torch}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=MODELS)
    for name in parser.parse_args().models or MODELS:
        MODELS[name](name)
