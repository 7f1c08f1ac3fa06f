"""`--train` and `--estimator`, and what is counted of any model."""

import os

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support.gate import SMALL, adapter
from support.tables import houses

import bench

pytestmark = pytest.mark.slow

CODE = """\
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, RANSACRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from .solver import solve


def plain(X, y):
    weights = solve(X, y)
    return lambda X: (np.c_[X, np.ones(len(X))] @ weights)[:, None]


def full(X, y, X_val, y_val, seed, device, on_epoch):
    assert (device, len(X_val)) == ("cpu", len(y_val))
    for epoch in range(3 + seed):
        on_epoch(1.0) if seed else on_epoch()
    return LinearRegression().fit(X, y)


def encoded():
    columns = (OneHotEncoder(), ["town"]), (StandardScaler(), ["area"])
    search = GridSearchCV(Ridge(), {"alpha": [1e-3, 1e6]})
    return make_pipeline(make_column_transformer(*columns), search)


forest = make_pipeline(StandardScaler(), RandomForestRegressor(3))
ransac = RANSACRegressor(min_samples=300)
"""
BAD = """\
def few(X):
    pass
def raising(X, y):
    return {}["key"]
def nothing(X, y):
    pass
def wide(X, y):
    return lambda X: X
def number():
    return 3
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (package := tmp_path / "src" / "pkg").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "models.py").write_text(CODE)
    (package / "solver.py").write_text(
        "import numpy as np\nsolve = lambda X, y: np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0]"
    )
    return lambda *study, **options: bench.run(
        *study, **{"repeats": 2, "progress": False} | options
    )


def test_a_function_from_a_file_or_a_package_is_measured_and_nothing_is_made_up(run, tmp_path):
    done = run(
        dataset="horsepower", train="src/pkg/models.py:plain,pkg.models:full", model="linear"
    )
    plain, full, linear = done.rows
    assert (plain.model, plain.backend, plain.rmse) == (
        "plain",
        "python",
        pytest.approx(linear.rmse),
    )
    assert (plain.epochs_trained, plain.parameters, plain.train_rows_per_s) == (None, None, None)
    assert (plain.n_train, full.n_train, full.n_validation, full.epochs_trained) == (
        313,
        250,
        63,
        3.5,
    )
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_pipeline_with_a_search_gets_the_columns_as_read(run):
    frame = houses(400)
    (row,) = run(data=frame, target="price", estimator="pkg.models:encoded", input="frame").rows
    assert (row.n_features, row.rmse) == (4, pytest.approx(3000, rel=0.15))


def test_instances_are_seeded_within_and_may_need_more_rows_than_a_warm_up_has(run):
    first, again = (
        run(dataset="bike", estimator=["pkg.models:forest", "pkg.models:ransac"]) for _ in "12"
    )
    assert first.ok, first
    assert [row.rmse for row in first.rows] == [row.rmse for row in again.rows]


@pytest.mark.frameworks
def test_catboost_gets_the_seed_and_leaves_no_folder(run, tmp_path):
    params = {"iterations": 20, "verbose": 0}
    models = {
        "cat": {
            "estimator": "catboost.CatBoostRegressor",
            "params": params,
            "requirements": "catboost",
        }
    }
    models["seeded"] = models["cat"] | {"params": params | {"random_seed": 1}}
    errors = (
        run({"models": models}, dataset="bike", model="cat,seeded")
        .trials()
        .set_index(["model", "seed"])
        .rmse
    )
    assert errors["cat", 1] == errors["seeded", 1] and errors["cat", 0] != errors["seeded", 0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results", "src"]


def test_bad_code_is_reported_with_its_own_file_and_line(run, tmp_path):
    (tmp_path / "bad.py").write_text(BAD)
    (tmp_path / "typo.py").write_text("\ndef fit(X, y)\n")
    expected = {
        "bad.py:few": "bad.py, line 1: wrong signature",
        "bad.py:raising": "bad.py, line 4: KeyError: 'key'",
        "bad.py:nothing": "bad.py, line 5: it returned None",
        "bad.py:wide": "bad.py, line 7: predict gave shape (79, 9)",
        "bad.py:rising": 'bad.py has no "rising". Did you mean "raising"?',
        "typo.py:fit": "typo.py, line 2: SyntaxError",
        "absent.py:fit": "there is no file absent.py",
    }
    done = run(dataset="horsepower", train=list(expected), estimator="bad.py:number", repeats=1)
    starts = ["bad.py, line 9: it gives a int", *expected.values()]
    assert [
        row.reason[: len(start)] for row, start in zip(done.rows, starts, strict=True)
    ] == starts


def test_a_notebooks_functions_estimators_and_frames_are_taken(run, tmp_path):
    level = 0.0

    def constant(X, y):
        return lambda X: np.full(len(X), level)

    tables = {"north": houses(80), "south": houses(90, seed=1)}
    done = run(
        data=tables, target="price", model=[constant, Ridge(), "mean"], test_data=houses(25, 2)
    )
    rows = done.summary().set_index(["dataset", "model"])
    assert set(rows.n_test) == {25} and len(rows) == 6
    assert rows.rmse["south", "constant"] == pytest.approx(rows.rmse["south", "mean"], rel=0.05)
    assert "<td" in done._repr_html_() and "Ridge" in done.report(tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"data": np.ones((30, 2)), "target": "y"}, "not a ndarray"),
        ({"data": pd.Series([1.0]), "target": "y"}, "not a Series"),
        ({"test_data": [1]}, "not a list"),
        ({"model": lambda n_features: None}, "keras= or torch="),
        ({"train": "model.py"}, "FILE.py:NAME"),
        ({"input": "frame"}, "--input is for"),
        ({"train": "m.py:fit", "requirements": "-r absent.txt"}, "absent.txt"),
    ],
)
def test_a_bad_request_says_what_is_wanted(run, options, words):
    with pytest.raises(bench.BenchError, match=words):
        run(**options)


def test_epochs_are_counted_and_an_overridden_variable_is_reported(cli, tmp_path):
    block = 'import os; os.environ["KERAS_BACKEND"] = "tensorflow"'
    arguments = (
        "--backend",
        adapter(tmp_path / "a.py", share=0.1, block=block),
        *SMALL[:-1],
        80,
    )
    done = cli("run", *arguments, "--repeats", 1, env=os.environ | {"KERAS_BACKEND": "jax"})
    assert "reported 8 of the 80 epochs" in done.out and "80 epochs," not in done.out
    assert "KERAS_BACKEND=tensorflow" in done.out
    (row,) = cli("show", "--format", "json").rows
    assert row["epochs_trained"] == 8
    assert row["train_rows_per_s"] == pytest.approx(8 * row["n_train"] / row["train_s"])


def test_one_wild_cell_is_named_beside_the_table(cli, tmp_path):
    frame = houses(200)
    frame.loc[77, "area"] = 1e9
    frame.to_csv(tmp_path / "h.csv", index=False)
    done = cli("run", "--data", "h.csv", "--target", "price", "--model", "linear", "--repeats", 20)
    assert "line 79" in done.out and '"area"' in done.out
