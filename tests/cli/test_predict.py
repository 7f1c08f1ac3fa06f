"""`export --predictions` and `predict`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.cli.main import main

PREDICT = ["predict", "--model", "linear", "--data", "new.csv", "--output", "out.csv"]


def shops(n_rows, seed):
    random = np.random.RandomState(seed)
    frame = pd.DataFrame({"id": np.arange(n_rows) + 1, "area": random.rand(n_rows).round(3)})
    frame["town"] = random.choice(["north", "south"], n_rows)
    return frame.assign(price=3 * frame.area + (frame.town == "north") + random.rand(n_rows) / 9)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = shops(60, 0)
    frame.loc[3, "price"] = None
    frame.to_csv("shops.csv", index=False)
    return bench.run(data="shops.csv", target="price", model="linear", folds=3, progress=False)


def test_every_row_with_a_target_is_predicted_once_and_gives_the_tables_error(run):
    assert main(["export", "--predictions", "all.csv"]) == 0
    found, given = pd.read_csv("all.csv"), pd.read_csv("shops.csv")
    assert list(found) == [
        "dataset",
        "model",
        "backend",
        "loop",
        "seed",
        "row",
        "true",
        "predicted",
    ]
    assert sorted(found.row) == [row for row in range(60) if row != 3]
    np.testing.assert_allclose(found["true"], given.price[found.row])
    errors = ((found.predicted - found["true"]) ** 2).groupby(found.seed).mean() ** 0.5
    assert errors.mean() == pytest.approx(run.rows[0].rmse)
    np.testing.assert_allclose(run.predictions().predicted, found.predicted)
    assert main(["export", "--predictions", "shops.csv"]) == 2


def test_new_rows_keep_their_order_and_get_the_fit_of_all_rows(run):
    new = shops(5, 1).drop(columns=["id", "price"]).assign(note=["=1+1", "-2", None, "a,b", "é"])
    new.loc[4, "town"] = "west"
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    assert main(PREDICT) == 0
    found, old = pd.read_csv("out.csv", dtype={"note": str}), pd.read_csv("shops.csv").dropna()

    def design(frame):
        return np.c_[frame.area, frame.town == "north", np.ones(len(frame))]

    expected = design(new) @ np.linalg.lstsq(design(old), old.price)[0]
    np.testing.assert_allclose(found.predicted[:4], expected[:4], rtol=1e-9)
    assert np.isfinite(found.predicted[4]) and list(found)[:3] == list(new)
    assert list(found.note.fillna("")) == ["'=1+1", "-2", "", "a,b", "é"]
    np.testing.assert_allclose(run.predict(new, model="linear").predicted, found.predicted)


@pytest.mark.slow
def test_new_dates_may_be_a_spreadsheets_numbers(tmp_path):
    days = pd.date_range("2024-01-01", periods=63)
    frame = pd.DataFrame({"sold": days.strftime("%Y-%m-%d"), "price": days.day_of_week + 1.0})
    old = frame[:60].sample(frac=1, random_state=0)
    run = bench.run(data=old, target="price", model="linear", results=tmp_path, progress=False)
    written, counted = (
        run.predict(pd.DataFrame({"sold": sold}), model="linear", training_data=old).predicted
        for sold in (frame.sold[60:], [45352, 45353, 45354])
    )
    np.testing.assert_allclose(counted, written)
    with pytest.raises(bench.BenchError, match="Pass it again"):
        run.predict(frame, model="linear")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("column", 'new.csv has no column "area"'),
        ("words", 'Column "area" of new.csv must hold a number'),
        ("doubt", 'Column "area" of shops.csv and new.csv'),
        ("data", "The data of shops have changed"),
        ("model", 'no result for model "ridge"'),
        ("output", "which holds the data"),
    ],
)
def test_a_bad_request_is_named_and_nothing_is_written(run, capsys, fault, message):
    shops(5, 1).drop(columns=["area"] if fault == "column" else []).to_csv("new.csv", index=False)
    if fault == "words":
        shops(50, 1).assign(area=[f"plot {n % 5}" for n in range(50)]).to_csv(
            "new.csv", index=False
        )
    if fault == "doubt":
        shops(2, 1).assign(area=["$1", "€2"]).to_csv("new.csv", index=False)
    if fault == "data":
        shops(60, 2).to_csv("shops.csv", index=False)
    changes = {"model": {"linear": "ridge"}, "output": {"out.csv": "new.csv"}}.get(fault, {})
    assert main([changes.get(word, word) for word in PREDICT]) == 2
    assert message in capsys.readouterr().err and not Path("out.csv").exists()


@pytest.mark.frameworks
@pytest.mark.parametrize("model", ["relu-100x3", "lightgbm"])
def test_a_model_that_stopped_early_is_trained_on_all_rows_with_its_chosen_settings(
    tmp_path, model
):
    old, new = shops(300, 0), shops(50, 1)
    options = {"backend": "torch,sklearn", "repeats": 2, "tune": 2, "early_stopping": 10}
    run = bench.run(data=old, target="price", model=model, results=tmp_path, **options)
    found = run.predict(new.drop(columns="price"), model=model, training_data=old)
    assert np.sqrt(np.mean((found.predicted - new.price) ** 2)) < 2 * run.rows[0].rmse
