import json
from pathlib import Path

import numpy as np
import pytest

from backends.messages import Failure, Trained
from bench.running import environments
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.progress import SILENT
from bench.study.backend import parse_backend
from bench.study.load import load_study
from bench.verification.own_networks import LoopComparison

SUPPORT = Path(__file__).parents[1] / "support"


@pytest.mark.frameworks
@pytest.mark.parametrize("mistake", ["StaleStatistics", "IgnoredOrder"])
def test_a_planted_mistake_fails_the_command(cli, mistake):
    python = environments.build(parse_backend("torch"), "cpu", SILENT)
    backend = f"{SUPPORT}/planted_loops.py:{mistake}@{python}"
    model = f"{SUPPORT}/torch_models.py:normalised"
    done = cli("verify", "--torch", model, "--backend", backend, "--format", "json")
    assert done.status == 1
    assert [(row["loop"], row["status"], row["ok"]) for row in done.rows] == [
        ("stock", "ok", True),
        ("tuned", "ok", False),
    ]
    assert done.rows[1]["deviation"] > 1e-2


@pytest.mark.frameworks
def test_run_advises_no_loop_that_differs_from_stock(cli):
    python = environments.build(parse_backend("torch"), "cpu", SILENT)
    options = ("--torch", f"{SUPPORT}/torch_models.py:normalised", "--dataset", "bike")
    options += ("--backend", f"{SUPPORT}/planted_loops.py:StaleStatistics@{python}")
    done = cli(
        "run", *options, "--repeats", 1, "--epochs", 3, "--trainings", 99, "--format", "json"
    )
    data = json.loads(done.out)
    assert [advice["loop"] for advice in data["advice"]] == ["stock"]
    assert all(row["next_setup_s"] is not None for row in data["rows"])
    stored = cli("show", "--format", "json")
    assert json.loads(stored.out)["advice"][0]["trainings"] == 1


@pytest.mark.frameworks
def test_sparse_gradients_are_named_as_the_cause_and_no_loop_is_blamed(cli):
    model = f"{SUPPORT}/keras_models.py:embedded"
    options = ("--backend", "keras,keras-jax", "--loop", "stock", "--format", "json")
    done = cli("verify", "--keras", model, *options)
    assert done.status == 0
    assert [row["reason"] and "repeated index" in row["reason"] for row in done.rows] == [
        None,
        True,
    ]


class Scripted:
    """An executor whose predictions are `answer(backend, loop, seed)`."""

    def __init__(self, deployment, answer):
        self.deployment, self._answer = deployment, answer

    def start(self, cases):
        pass

    def train(self, case, request, on_pause):
        answer = self._answer(case.backend, case.loop, request.seed)
        if isinstance(answer, Failure):
            return answer
        counts = {"n_train": 1, "n_validation": 0, "n_features": 1}
        return Trained(metrics={}, predicted=np.array([answer]), **counts)


def checked(answer, **flags):
    flags = {"backend": "keras-jax,keras-torch", "dataset": "horsepower"} | flags
    plan = make_plan(load_study(keras=f"{SUPPORT}/keras_models.py:awkward", **flags))
    executor = Scripted(plan.deployment(this_machine()), answer)
    comparison = LoopComparison(executor, plan.cases, plan.job(0, 0).split)
    return {(case.backend, case.loop): comparison.check(case) for case in plan.cases}


def test_a_back_end_that_agrees_only_with_itself_is_wrong():
    checks = checked(lambda backend, loop, seed: 1.001 if backend == "keras-torch" else 1.0)
    assert [key for key, check in checks.items() if not check.ok] == [("keras-torch", "stock")]


def test_a_loop_is_compared_with_stock_even_if_that_was_not_asked_for():
    checks = checked(lambda backend, loop, seed: 2.0 if loop == "stock" else 1.0, loop="tuned")
    assert [(check.ok, check.deviation) for check in checks.values()] == [(False, 0.5)] * 2


def test_a_difference_on_one_seed_is_put_down_to_rounding():
    checks = checked(lambda backend, loop, seed: 1.01 if (loop, seed) == ("tuned", 0) else 1.0)
    assert all(check.ok for check in checks.values())


def test_the_next_back_end_is_the_standard_where_the_first_refuses():
    refusal = Failure("unavailable", "no")
    checks = checked(lambda backend, loop, seed: refusal if backend == "keras-jax" else 1.0)
    assert [check.status for check in checks.values()] == ["unavailable"] * 2 + ["ok"] * 2
    assert checks["keras-torch", "stock"].ok
