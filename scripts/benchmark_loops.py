"""Each framework's stock loop over its tuned and compiled ones, and the distance from the peak."""

import argparse
import tempfile

from tabulate import tabulate
from timing import timed

import bench
from bench.running.environments import build
from bench.running.progress import SILENT
from bench.study.backend import parse_backend
from bench.study.catalog import built_in_models

# Shapes that no loop was tuned to.
UNTUNED = {
    "deep": {"hidden": [24] * 9, "batch_size": 17, "epochs": 4},
    "broad": {"hidden": [1500], "activation": "sigmoid", "batch_size": 300, "epochs": 6},
    "sparse": {"hidden": [333, 77], "dropout": 0.15, "optimizer": "sgd", "epochs": 5},
    "full-batch": {"hidden": [200, 200], "dropout": 0.1, "batch_size": 10**6, "epochs": 20},
}
STUDIES = {
    "tutorials": {"run": {"model": "own"}},
    "diamonds": {"run": {"dataset": "diamonds", "model": "own", "epochs": 1}},
    "untuned": {"run": {"dataset": "friedman:5000", "model": list(UNTUNED)}, "models": UNTUNED},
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


def multiplications(row) -> float:
    """Operations in the forward product and both gradients. The inputs need no gradient."""
    sizes = [i * o for i, o in built_in_models()[row.model].layers(row.n_features)]
    return 2 * (3 * sum(sizes) - sizes[0]) * row.n_train * row.epochs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--backend", default="keras,torch,mxnet,jax")
    parser.add_argument("--loop", default="stock,tuned,compiled")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--results", default=tempfile.mkdtemp())
    options = vars(parser.parse_args())
    rows = bench.run(STUDIES[options.pop("study")], **options).summary()
    times = rows.pivot(index=["dataset", "model", "backend"], columns="loop", values="train_s")
    for loop in [name for name in times if name != "stock" and "stock" in times]:
        times[f"stock/{loop}"] = times["stock"] / times[loop]
    print(tabulate(times.reset_index(), "keys", "github", floatfmt=".3g", showindex=False))

    if options["device"] == "cpu" and len(spend := rows[rows.dataset == "spend"]):
        best, peak = spend.loc[spend.train_s.idxmin()], peak_flops()
        limit_s = multiplications(best) / peak
        print(
            f"\nspend: {best.backend} {best.loop} takes {best.train_s / limit_s:.2f}× the "
            f"{limit_s:.2f} s of its multiplications at the core's peak, {peak / 1e9:.0f} GFLOP/s"
        )


if __name__ == "__main__":
    main()
