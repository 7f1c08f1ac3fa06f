"""The user's own Keras and PyTorch models, in the real frameworks."""

import json
import os
import re
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

import bench
from backends.models import KINDS
from bench.running.executor import measure
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.pool import WorkerPool
from bench.running.process import THREAD_VARIABLES
from bench.study.load import load_study
from bench.verification.own_networks import LoopComparison

pytestmark = pytest.mark.frameworks

ROOT = Path(__file__).parents[2]


class SharedPool(WorkerPool):
    """Gives all models of a kind the same workers, since starting one takes seconds."""

    def _shared(self, case):
        model = KINDS[case.definition.kind](code="math:pi")
        return msgspec.structs.replace(case, definition=model)

    def start(self, cases):
        super().start(map(self._shared, cases))

    def started(self, case):
        return super().started(self._shared(case))

    def train(self, case, request, on_pause):
        return super().train(self._shared(case), request, on_pause)


def planned(model, settings=None, **flags):
    """`model` is KIND:NAME, of those in tests/support."""
    kind, name = model.split(":")
    file = f"{ROOT}/tests/support/{kind}_models.py"
    table = {kind: f"{file}:{name}", **(settings or {})}
    for key in table.keys() & {"loss", "optimizer", "callbacks"}:
        if f"def {table[key]}(" in Path(file).read_text():
            table[key] = f"{file}:{table[key]}"
    mixed = {"data": ROOT / "examples/sales.csv", "target": "price", "log_target": 0.0}
    data = mixed if name in ("ByColumn", "Ensemble", "paired") else {"dataset": "friedman:250"}
    return make_plan(load_study({"models": {name: table}}, model=name, **data, **flags))


@pytest.fixture(scope="module")
def pool():
    plan = planned("keras:awkward", backend="keras,keras-jax,keras-torch,torch")
    with closing(SharedPool(plan.deployment(this_machine()))) as pool:
        yield pool


def checked(pool, plan):
    split = replace(plan.job(0, 0).split, n_train=33)  # so that the last batch has one row
    comparison = LoopComparison(pool, plan.cases, split)
    return {f"{case.backend} {case.loop}": comparison.check(case) for case in plan.cases}


@pytest.mark.parametrize(
    ("model", "settings", "flags"),
    [
        ("keras:awkward", {"weight_decay": 0.1}, {"loop": "stock,tuned,compiled"}),
        ("keras:scheduled", {}, {"loop": "stock,tuned"}),
        ("keras:own_step", {}, {"loop": "tuned"}),
        ("keras:clipped", {}, {"loop": "tuned", "backend": "keras"}),
        ("keras:exempt", {}, {"loop": "tuned", "backend": "keras"}),
        ("torch:Awkward", {"optimizer": "adamw", "loss": "huber", "weight_decay": 0.5}, {}),
        ("torch:Awkward", {"optimizer": "sgd", "momentum": 0.9}, {"loop": "tuned"}),
        ("torch:Branching", {"optimizer": "sgd", "momentum": 0.9}, {"loop": "tuned"}),
        ("torch:strided", {}, {"loop": "tuned"}),
        ("torch:ByColumn", {"clip_grad_norm": 0.1}, {"loop": "tuned"}),
        ("torch:Ensemble", {"loss": "spread", "optimizer": "scheduled"}, {"loop": "tuned"}),
        ("keras:paired", {"callbacks": "watchful"}, {"loop": "tuned"}),
        ("torch:Counting", {}, {"loop": "tuned"}),
    ],
)
def test_every_loop_trains_an_awkward_model_as_stock_does(pool, model, settings, flags):
    checks = checked(pool, planned(model, {"learning_rate": 0.01} | settings, **flags))
    assert [check for check in checks.values() if not check.ok] == []


@pytest.mark.parametrize("loop", ["stock", "tuned"])
def test_a_models_callbacks_see_validation_and_end_its_training(pool, loop):
    plan = planned("keras:paired", {"callbacks": "impatient"}, backend="keras-jax", loop=loop)
    assert [len(measure(pool, plan.job(0, seed)).trial.losses) for seed in (0, 1)] == [3, 3]


@pytest.mark.parametrize(
    ("model", "key", "reason"),
    [
        ("torch:normalised", "optimizer", "not an optimiser, or an optimiser and a scheduler"),
        ("keras:seeded", "callbacks", "not a list of callbacks"),
    ],
)
def test_code_that_gives_the_wrong_thing_is_named(pool, model, key, reason):
    backend = "torch" if key == "optimizer" else "keras-jax"
    plan = planned(model, {key: "nothing"}, backend=backend, loop="tuned")
    assert re.search(
        rf"line \d+: it gives None, {reason}", measure(pool, plan.job(0, 0)).trial.reason
    )


@pytest.mark.parametrize(
    ("model", "takers", "reason"),
    [
        ("torch:Branching", {"torch stock", "torch tuned"}, "branches on its data"),
        (
            "keras:branching",
            {"keras stock", "keras-jax stock", "keras-torch stock"},
            "runs eagerly",
        ),
        (
            "keras:branching_unannounced",
            {"keras-torch stock", "keras-torch tuned"},
            "keras_models.py, line",
        ),
    ],
)
def test_a_loop_that_cannot_take_a_model_says_why(pool, model, takers, reason):
    checks = checked(pool, planned(model, loop="stock,tuned,compiled"))
    assert {name for name, check in checks.items() if check.ok} == takers
    for name in checks.keys() - takers:
        assert checks[name].status == "unavailable"
        assert reason in checks[name].reason


@pytest.mark.parametrize(
    ("model", "backend"), [("torch:Noisy", "torch"), ("keras:noisy", "keras-torch")]
)
def test_a_model_that_stays_random_is_neither_passed_nor_failed(pool, model, backend):
    (check,) = checked(pool, planned(model, backend=backend, loop="tuned")).values()
    assert check.status == "unavailable"
    assert "trains differently each time" in check.reason


def test_python_that_draws_at_each_step_is_not_replayed(pool):
    plan = planned(
        "keras:noisy",
        {"learning_rate": 1e-12, "epochs": 4, "batch_size": 999},
        backend="keras-torch",
        loop="tuned",
    )
    assert np.diff(sorted(measure(pool, plan.job(0, 0)).trial.losses)).min() > 1e-4


def test_the_seed_decides_the_first_weights_on_every_back_end(pool):
    plan = planned("keras:reseeding", {"learning_rate": 1e-12, "epochs": 1}, loop="tuned")
    first, other, again = (
        [measure(pool, plan.job(i, 0), seed=seed).trial.metrics["rmse"] for i in range(3)]
        for seed in (0, 1, 0)
    )
    assert first == again == pytest.approx([first[0]] * 3, rel=1e-5)
    assert other == pytest.approx([other[0]] * 3, rel=1e-5)
    assert other[0] != pytest.approx(first[0], rel=1e-3)


@pytest.mark.parametrize(
    ("model", "backend", "status", "reason"),
    [
        ("torch:two_outputs", "torch", "failed", r"line \d+: the model gives shape \(2, 2\)"),
        (
            "torch:wrong_width",
            "torch",
            "failed",
            r"line \d+: the model fails on inputs of shape \(2, 10\)",
        ),
        ("torch:not_a_module", "torch", "failed", r"line \d+: it gives a list, where a torch"),
        ("torch:kept", "torch", "failed", r"line \d+: it gives the same weights on every call"),
        ("keras:two_outputs", "keras-jax", "failed", r"line \d+: the model gives shape"),
        ("keras:needs_tensorflow", "keras-jax", "unavailable", "imports tensorflow"),
    ],
)
def test_bad_code_is_named(pool, model, backend, status, reason):
    trial = measure(pool, planned(model, backend=backend, loop="tuned").job(0, 0)).trial
    assert trial.status == status
    assert re.search(reason, trial.reason), trial.reason


@pytest.mark.parametrize(
    ("backend", "loop"),
    [
        *((name, "tuned") for name in ("keras", "keras-jax", "keras-torch", "torch")),
        ("keras", "compiled"),
        *((name, "stock") for name in ("keras-torch", "torch")),
    ],
)
def test_a_recipe_gives_its_rows_error_without_this_package(pool, cli, tmp_path, backend, loop):
    settings = {"optimizer": "adamw", "loss": "huber", "weight_decay": 0.01, "epochs": 3}
    model = "torch:normalised" if backend == "torch" else "keras:seeded"
    job = planned(model, settings, backend=backend, loop=loop).job(0, 5)
    row, split = measure(pool, job).trial, job.split
    (tmp_path / "recipe.py").write_text(cli("recipe", "--backend", backend, "--loop", loop).out)
    trained = slice(split.n_train)
    rows = {"x": split.x_fit[trained], "y": split.y_fit[trained], "x_test": split.x_test}
    np.savez(tmp_path / "rows.npz", **{name: np.float32(array) for name, array in rows.items()})
    python = pool.started(job.case).python
    command = [python, "-I", "-B", ROOT / "scripts/run_recipe.py", "recipe.py"]
    command += [job.case.definition.code, "rows.npz", "3", "32", "5"]
    env = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")  # more would sum in another order
    env |= {"KERAS_BACKEND": "torch"} if loop == "stock" else {}
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    errors = split.restore(json.loads(done.stdout)["predicted"]) - split.y_test
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(row.metrics["rmse"], rel=1e-5)


@pytest.mark.parametrize(
    ("example", "backend"), [("resnet", "torch"), ("tabm", "torch"), ("wide_deep", "keras-torch")]
)
def test_the_examples_learn(example, backend, tmp_path):
    study = ROOT / "examples" / f"{example}.toml"
    run = bench.run(study, backend=[backend, "sklearn"], loop="tuned", repeats=1, results=tmp_path)
    network, linear = run.rows
    assert run.ok
    assert network.rmse < 2 * linear.rmse
