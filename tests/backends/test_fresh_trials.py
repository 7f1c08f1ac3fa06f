"""Each trial starts afresh, and all of its work is on the clock."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from bench.running import environments
from bench.running.progress import SILENT
from bench.study.backend import parse_backend

pytestmark = pytest.mark.slow

FORESTS = """\
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

def new():
    return RandomForestRegressor(5, warm_start=True, random_state=0)

FOREST = new()

def same():
    return FOREST

def wrapped():
    return make_pipeline(FOREST)

def function(X, y):
    return FOREST.fit(X, y)
"""


def test_a_model_that_the_module_holds_is_trained_anew_in_each_trial(cli, tmp_path):
    (tmp_path / "m.py").write_text(FORESTS)
    models = ("--estimator", "m.py:new,m.py:same,m.py:wrapped", "--train", "m.py:function")
    rows = cli("run", *models, "--dataset", "horsepower", "--repeats", 3, "--format", "json").rows
    rmse = {row["model"]: row["rmse"] for row in rows}
    assert rmse["same"] == rmse["wrapped"] == rmse["function"] == rmse["new"]


@pytest.mark.frameworks
@pytest.mark.parametrize(("backend", "tests"), [("jax", "pending"), ("mxnet", "tuned-float32")])
def test_the_gpu_tests_need_only_pytest_and_the_framework(backend, tests):
    """On the CPU. MXNet's environment is on Python 3.11."""
    with_pytest = replace(parse_backend(backend), added=("pytest",))
    python = environments.build(with_pytest, "cpu", SILENT)
    command = [python, "-m", "pytest", "-p", "no:cacheprovider", "--device", "cpu", "-k", tests]
    done = subprocess.run(command, cwd=Path(__file__).parents[1] / "gpu", capture_output=True)
    assert (done.returncode, b"1 passed" in done.stdout) == (0, True), done.stdout.decode()
