"""`--tune`, with real estimators."""

import json

import numpy as np
import pandas as pd
import pytest
from support.tables import houses

import bench
from backends.models import KerasModel, Network
from bench.study.search import with_setting

pytestmark = pytest.mark.frameworks  # Optuna is installed on first use

TRAIN = """
import numpy as np

def fit(X, y, shrink=0.2, wild=False, log=None):
    open("rows.log", "a").write(f"{len(y)}\\n")
    weights = np.linalg.lstsq(X, y)[0] * shrink * (np.nan if wild else 1)
    return lambda X: X @ weights
"""
SEARCH = {"shrink": {"low": 0.1, "high": 1.0}, "wild": [False, False, True]}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(TRAIN)
    houses().to_csv("houses.csv", index=False)
    return {
        "run": {"model": ["mine", "linear"], "folds": 2, "tune": 8},
        "datasets": {"houses": {"file": "houses.csv", "target": "price"}},
        "models": {"mine": {"train": "mine.py:fit", "search": SEARCH}},
    }


def test_a_search_is_seeded_skips_what_diverges_and_resumes(study, tmp_path):
    run = bench.run(study, progress=False)
    mine, linear = run.rows
    assert run.ok and mine.rmse < mine.default_rmse / 1.5 and mine.tuning_s > mine.train_s
    assert [values["wild"] for values in mine.tuned_params] == [False, False]
    assert (linear.tuned_params, linear.tuning_s) == (None, None)
    assert "default RMSE" in run.table() and "2 folds, the best of 8 settings" in run.table()
    sizes = (tmp_path / "rows.log").read_text().split()
    assert sizes.count(min(sizes, key=int)) == 2 * 8  # each setting, without the validation rows

    lines = run.path.read_text().splitlines(keepends=True)
    last = max(i for i, line in enumerate(lines) if json.loads(line).get("tuned_params"))
    run.path.write_text("".join(lines[:last]))
    again = bench.run(study, resume=run.id, progress=False).rows[0]
    assert (again.tuned_params, again.rmse) == (mine.tuned_params, mine.rmse)


def test_a_search_finds_nothing_in_pure_noise(tmp_path):
    frame = pd.DataFrame(np.random.RandomState(0).standard_normal((400, 6)), columns=[*"abcdey"])
    search = {"n_neighbors": {"low": 1, "high": 100, "log": True}}
    study = {
        "models": {"near": {"estimator": "sklearn.neighbors.KNeighborsRegressor", "search": search}}
    }
    options = {"data": frame, "target": "y", "model": "near", "results": tmp_path, "jobs": 2}
    (row,) = bench.run(study, **options, folds=4, tune=30, progress=False).rows
    assert row.r2 <= 0.02 and row.rmse < row.default_rmse


def test_a_setting_that_the_model_lacks_fails_the_case_by_name(study):
    study["models"]["mine"]["search"] = {"shrunk": [1]}
    row = bench.run(study, model="mine", progress=False).rows[0]
    assert row.status == "failed" and row.reason.startswith("with shrunk=1:")


def test_a_value_reaches_a_setting_or_build():
    assert with_setting(Network(hidden=(4,)), {"hidden": [8, 8]}).hidden == (8, 8)
    model = with_setting(KerasModel(code="m.py:build"), {"batch_size": 7, "width": 3})
    assert (model.batch_size, model.params["width"]) == (7, 3)


def test_the_built_in_network_and_a_users_are_searched(tmp_path):
    search = {"width": [4, 8], "learning_rate": {"low": 1e-2, "high": 5e-2}}
    resnet = {
        "torch": f"{__file__.rsplit('/', 3)[0]}/examples/resnet/__init__.py:ResNet",
        "search": search,
    }
    options = {"dataset": "horsepower", "backend": "torch", "epochs": 2, "repeats": 1, "tune": 4}
    run = bench.run({"models": {"resnet": resnet}}, model="resnet,own", results=tmp_path, **options)
    resnet, own = run.rows
    assert resnet.tuned_params[0].keys() == search.keys() and resnet.parameters < 1000
    assert own.tuning_s > own.train_s
    assert (own.rmse == own.default_rmse) == (own.tuned_params == ({},))


def test_a_scikit_learn_searchs_choice_is_stored(tmp_path):
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV

    model = GridSearchCV(Ridge(), {"alpha": np.array([1.0, 1e9])})
    (row,) = bench.run(model=model, dataset="horsepower", repeats=2, results=tmp_path).rows
    assert row.tuned_params == ({"alpha": 1.0},) * 2


@pytest.mark.parametrize(
    ("search", "options", "message"),
    [
        ({"shrink": 3}, {}, "must be a list of choices"),
        ({"shrink": {"low": 2, "high": 1}}, {}, "low must be below high"),
        ({"shrink": {"low": 0, "high": 1, "log": True}}, {}, "above 0 on a log scale"),
        ({}, {}, "--tune has nothing to try"),
        (SEARCH, {"validation_size": 0}, "chooses on validation rows"),
    ],
)
def test_a_bad_search_is_a_bad_request(study, search, options, message):
    study["models"]["mine"]["search"] = search
    with pytest.raises(bench.BenchError, match=message):
        bench.run(study, **options)
