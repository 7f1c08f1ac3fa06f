"""Each framework's stock loop over its tuned and compiled ones.

`peak` times the fast loops on `spend` against their multiplications at the core's best rate.
`residual` and `architectures` time models of the kind that users bring, and verify them.
`sequential` times a built-in network beside the same layers as a user's model.
`recipes` times each printed recipe, without this package, against its row.
"""

import argparse
import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate
from timing import BENCH, timed

import bench
from bench.running.environments import build
from bench.running.executor import measure
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.pool import WorkerPool
from bench.running.process import THREAD_VARIABLES
from bench.running.progress import SILENT
from bench.study.backend import parse_backend
from bench.study.load import load_study
from bench.verification.verify import verify

HERE = Path(__file__).absolute().parent


def own_models(**batch_sizes: int) -> dict:
    settings = {"optimizer": "adamw", "loss": "huber", "weight_decay": 0.01, "epochs": 10}
    models = {
        f"{name}-{kind}": {kind: f"{HERE}/loop_models/in_{kind}.py:{name}", "batch_size": size}
        | settings
        for name, size in batch_sizes.items()
        for kind in ("keras", "torch")
    }
    return {"run": {"model": list(models)}, "models": models}


def own_table() -> dict:
    """20 features, and 2,048 rows left to train on."""
    x = np.random.RandomState(0).standard_normal((3200, 20))
    table = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] * x[:, 1] + np.sin(x[:, 2:6].sum(1)))
    return {"data": table, "target": "y"}


# Shapes that no loop was tuned to.
UNTUNED = {
    "deep": {"hidden": [24] * 9, "batch_size": 17, "epochs": 4},
    "broad": {"hidden": [1500], "activation": "sigmoid", "batch_size": 300, "epochs": 6},
    "sparse": {"hidden": [333, 77], "dropout": 0.15, "optimizer": "sgd", "epochs": 5},
    "full-batch": {"hidden": [200, 200], "dropout": 0.1, "batch_size": 10**6, "epochs": 20},
}
STUDIES = {
    "tutorials": {"run": {"model": "own"}},
    "peak": {"run": {"dataset": "spend", "model": "own"}},
    "diamonds": {"run": {"dataset": "diamonds", "model": "own", "epochs": 1}},
    "untuned": {"run": {"dataset": "friedman:5000", "model": list(UNTUNED)}, "models": UNTUNED},
    "sequential": {
        "run": {"dataset": "bike", "model": ["relu-100x3", "keras", "torch"]},
        "models": {
            kind: {kind: f"{HERE}/loop_models/in_{kind}.py:plain", "epochs": 50, "batch_size": 50}
            for kind in ("keras", "torch")
        },
    },
    "residual": own_models(residual=32),
    "architectures": own_models(attention=64, gated=256, embedded=32),
    "recipes": own_models(residual=32),
}
# NumPy's BLAS reaches only half of the peak on some processors, so XLA's product is timed too.
_PEAK = """
import os, timeit
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import jax, numpy
rates = []
for n in (256, 512, 1024, 2048):
    a, b = numpy.ones((2, n, n), numpy.float32)
    x, y = jax.device_put((a, b))
    for product in (lambda: a @ b, lambda: (x @ y).block_until_ready()):
        rates.append(2 * n**3 / min(timeit.repeat(product, number=1, repeat=15)))
print(max(rates))
"""


def peak_flops() -> float:
    """One core's best float32 matrix product."""
    python = build(parse_backend("jax"), "cpu", SILENT)
    return float(timed(python, "-c", _PEAK)[1].stdout)


def multiplications(case, trial) -> float:
    """Operations in the forward product and both gradients. The inputs need no gradient."""
    sizes = [i * o for i, o in case.definition.layers(trial.n_features)]
    return 2 * (3 * sum(sizes) - sizes[0]) * trial.n_train * case.epochs


def against_the_peak(study) -> None:
    """A shared core's speed drifts, so the peak is measured before and after every trial."""
    plan = make_plan(study)
    with closing(WorkerPool(plan.deployment(this_machine()))) as pool:
        pool.start(plan.cases)
        for index, case in enumerate(plan.cases):
            pool.started(case)
            peaks, ratios = [peak_flops()], []
            for seed in study.run.seeds:
                trial = measure(pool, plan.job(index, seed)).trial
                peaks.append(peak_flops())
                limit_s = multiplications(case, trial) / max(peaks[-2:])
                ratios.append(trial.metrics["train_s"] / limit_s)
            print(
                f"{case.backend} {case.loop}: {np.median(ratios):.2f}× its multiplications "
                f"({min(ratios):.2f} to {max(ratios):.2f}), at peaks of "
                f"{min(peaks) / 1e9:.0f} to {max(peaks) / 1e9:.0f} GFLOP/s"
            )


def run_recipe(python: Path, job, folder: Path) -> tuple[float, float]:
    """The median seconds of an epoch after the first, and the RMSE, on one core."""
    case, split = job.case, job.split
    recipe = timed(*BENCH, "recipe", "--backend", case.backend, "--loop", case.loop)[1].stdout
    (folder / "recipe.py").write_text(recipe)
    trained = slice(split.n_train)
    rows = {"x": split.x_fit[trained], "y": split.y_fit[trained], "x_test": split.x_test}
    np.savez(folder / "rows.npz", **{name: np.float32(array) for name, array in rows.items()})
    _, done = timed(
        *(python, "-I", "-B", HERE / "run_recipe.py", "recipe.py", case.definition.code),
        *("rows.npz", case.epochs, case.batch_size, job.seed),
        cwd=folder,
        env=os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {"TMPDIR": str(folder)},
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    found = json.loads(done.stdout)
    errors = split.restore(found["predicted"]) - split.y_test
    return np.median(found["epoch_s"]), np.sqrt(np.mean(errors**2))


def compare_recipes(study) -> None:
    """Rows and recipes take turns, with the same split, seed and weights."""
    plan, table = make_plan(study), []
    for index, case in enumerate(plan.cases):
        pairs = []
        with closing(WorkerPool(plan.deployment(this_machine()))) as pool:
            for seed in study.run.seeds:
                trial = measure(pool, job := plan.job(index, seed)).trial
                with tempfile.TemporaryDirectory() as folder:
                    recipe = run_recipe(pool.started(case).python, job, Path(folder))
                pairs.append((np.median(trial.epoch_s[1:]), trial.metrics["rmse"], *recipe))
        row_s, row_rmse, recipe_s, recipe_rmse = np.median(pairs, 0)
        times = 1000 * row_s, 1000 * recipe_s, recipe_s / row_s
        table.append((case.backend, case.loop, *times, row_rmse, recipe_rmse))
    headers = (
        "backend",
        "loop",
        "row ms/epoch",
        "recipe ms/epoch",
        "ratio",
        "row RMSE",
        "recipe RMSE",
    )
    print(tabulate(table, headers, "github", floatfmt=".4g"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--backend", help="default: every one that trains the study's models")
    parser.add_argument("--loop", default="stock,tuned,compiled")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--results", default=tempfile.mkdtemp())
    options = vars(parser.parse_args())
    name, results = options.pop("study"), options.pop("results")
    own = name in ("residual", "architectures", "recipes")
    backends = "keras,keras-jax,keras-torch,torch" if own else "keras,torch,mxnet,jax"
    options |= {"backend": options["backend"] or backends} | (own_table() if own else {})
    if special := {"recipes": compare_recipes, "peak": against_the_peak}.get(name):
        options["loop"] = options["loop"].removeprefix("stock,")
        special(load_study(STUDIES[name], **options))
        return
    rows = bench.run(STUDIES[name], results=results, **options).summary()
    times = rows.pivot(index=["dataset", "model", "backend"], columns="loop", values="train_s")
    for loop in [name for name in times if name != "stock" and "stock" in times]:
        times[f"stock/{loop}"] = times["stock"] / times[loop]
    print(tabulate(times.reset_index(), "keys", "github", floatfmt=".3g", showindex=False))

    if own:
        checks = verify(load_study(STUDIES[name], **options))
        largest = max(check.deviation or 0 for check in checks)
        print(f"\n{sum(c.ok for c in checks)} of {len(checks)} verify, within {largest:.0e}")


if __name__ == "__main__":
    main()
