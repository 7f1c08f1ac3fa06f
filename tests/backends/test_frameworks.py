"""The real frameworks, on the real datasets."""

from contextlib import closing

import numpy as np
import pytest

import bench
from bench.running.executor import measure
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.pool import WorkerPool
from bench.study.load import load_study

pytestmark = pytest.mark.frameworks


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    options = {"dataset": "bike,horsepower", "model": "own,linear,mean", "loop": "tuned"}
    run = bench.run(**options, repeats=3, results=tmp_path_factory.mktemp("results"))
    assert [row.status for row in run.rows] == ["ok"] * 10
    return run.summary().set_index(["dataset", "model", "backend"]).sort_index()


def test_the_tutorials_results_are_met_in_every_framework(rows):
    bike, horsepower = rows.loc["bike", "relu-100x3"], rows.loc["horsepower", "relu-funnel"]
    assert list(bike.index) == list(horsepower.index) == ["keras", "mxnet", "torch"]
    assert set(zip(bike.n_features, bike.parameters, strict=True)) == {(35, 23_901)}
    assert bike.rmse.max() < 1070.9
    assert horsepower.mae.max() < 0.1 * 104.469
    for dataset in ("bike", "horsepower"):
        errors = rows.loc[dataset].rmse
        assert errors.drop("mean").max() < errors["mean"].item()


def test_the_book_network_beats_the_mean_on_spend(tmp_path):
    run = bench.run(
        dataset="spend", backend="keras,sklearn", loop="tuned", repeats=1, results=tmp_path
    )
    network, linear, mean = (row.rmse for row in run.rows)
    assert max(network, linear) < mean


@pytest.mark.parametrize("backend", ["keras", "torch", "mxnet", "jax"])
def test_a_seed_decides_the_result_whatever_ran_before(backend):
    settings = {"dataset": "horsepower", "model": "tanh-dropout", "epochs": 3, "batch_size": 32}
    plan = make_plan(load_study(backend=backend, loop="stock,tuned", **settings))
    losses = []
    with closing(WorkerPool(plan.deployment(this_machine()))) as pool:
        pool.start(plan.cases)
        for index in range(len(plan.cases)):
            first, other, again = (measure(pool, plan.job(index, seed)).trial for seed in (0, 1, 0))
            assert first.status == "ok", first.reason
            assert first.metrics["rmse"] == again.metrics["rmse"] != other.metrics["rmse"]
            assert first.metrics["setup_s"] and "setup_s" not in again.metrics
            assert len(first.losses) == len(first.validation_losses) == 3
            losses.append(np.mean(first.losses))
    assert losses[0] == pytest.approx(losses[1], rel=0.25)  # both report the same kind of loss


@pytest.mark.parametrize("backend", ["keras", "torch", "mxnet", "jax"])
def test_tuned_loops_handle_unusual_shapes_alike(backend, tmp_path):
    """No hidden layer, a batch beyond the rows, more steps than a chunk holds, a large layer."""
    plain = {"optimizer": "sgd", "learning_rate": 0.003, "activation": "tanh", "epochs": 2}
    models = {
        "bare": plain | {"hidden": [], "batch_size": 25},
        "whole": plain | {"hidden": [1], "batch_size": 5000},
        "large": plain | {"hidden": [600, 500], "batch_size": 120},
        "single": plain | {"hidden": [3, 5], "batch_size": 1},
    }
    example = f"{__file__.rsplit('/', 3)[0]}/examples/autograd_backend.py:Autograd"
    run = bench.run(
        {"models": models},
        dataset="horsepower",
        backend=[backend, example],
        loop="tuned",
        repeats=2,
        results=tmp_path,
    )
    trials = run.trials()
    assert run.ok, run
    for _, pair in trials.groupby(["model", "seed"]):
        assert pair.rmse.iloc[0] == pytest.approx(pair.rmse.iloc[1], rel=1e-4)
        for curves in (pair.losses, pair.validation_losses):  # stale weights would show here
            assert curves.iloc[0] == pytest.approx(curves.iloc[1], rel=1e-3)
