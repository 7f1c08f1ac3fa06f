"""Each framework's stock loop over its tuned and compiled ones, and the distance from the peak."""

import argparse
import tempfile
import timeit

import numpy as np
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import bench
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


def peak_flops() -> float:
    """One core's best float32 matrix product, over a few sizes."""
    rates = []
    with threadpool_limits(1):
        for n in (256, 512, 1024, 2048):
            a, b = np.ones((2, n, n), np.float32)
            rates.append(2 * n**3 / min(timeit.repeat(lambda a=a, b=b: a @ b, number=1, repeat=9)))
    return max(rates)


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
