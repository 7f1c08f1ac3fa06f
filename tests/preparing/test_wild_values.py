import msgspec
import numpy as np
import pandas as pd
import pytest
from support.tables import from_file, from_frame, houses, rmse_of_least_squares

from bench.core.scaling import Scaling
from bench.preparing.blame import wild_row
from bench.preparing.profile import profile
from bench.preparing.split import prepare
from bench.preparing.table import load
from bench.study.catalog import built_in
from bench.study.dataset import Dataset, Own, OwnScaling

ROBUST = Scaling(features="robust")
RANDOM = np.random.RandomState(0)
A, B, NOISE = RANDOM.normal(size=(3, 200))
CLEAN = pd.DataFrame({"a": A, "b": B, "price": 2 * A + B + NOISE})
TRAIN, _, TEST = from_frame(CLEAN).holdout.rows(0)


def spoilt(rows, column="a"):
    frame = CLEAN.copy()
    frame.loc[rows, column] = 1e6
    return frame


@pytest.mark.parametrize("rows", [TRAIN[:1], TEST[:1], [*TRAIN[:2], TEST[0]]], ids=str)
def test_wild_cells_cost_little_wherever_they_fall(rows):
    split = prepare(from_frame(spoilt(rows)), ROBUST, 0)
    assert max(np.abs(split.x_fit).max(), np.abs(split.x_test).max()) < 3.5
    clean = rmse_of_least_squares(prepare(from_frame(CLEAN), ROBUST, 0))
    assert rmse_of_least_squares(split) < 1.5 * clean


def test_a_far_value_is_clipped_and_an_absurd_one_becomes_the_median():
    frame = spoilt(TEST[0])
    frame.loc[TEST[1], "a"] = -50
    split = prepare(from_frame(frame), ROBUST, 0)
    seen = split.x_fit[: split.n_train, 0]
    np.testing.assert_allclose(split.x_test[:2, 0], [np.median(seen), seen.min()])


def test_columns_without_wild_values_are_scaled_as_ever():
    random, n = np.random.RandomState(1), 2000
    frame = houses(n).assign(
        skewed=random.lognormal(0, 1.5, n),
        mostly_zero=random.exponential(100, n) * (random.rand(n) < 0.03),
        rare_flag=1 * (random.rand(n) < 0.005),
        rare_level=np.where(random.rand(n) < 0.005, "yes", "no"),
    )
    table = from_frame(frame)
    robust, standard = (prepare(table, scaling, 0) for scaling in (ROBUST, Scaling()))
    np.testing.assert_array_equal(robust.x_fit, standard.x_fit)
    np.testing.assert_array_equal(robust.x_test, standard.x_test)
    assert not profile(table).warnings


def test_a_class_of_far_values_stays_apart_from_the_others():
    x = prepare(from_frame(spoilt(TRAIN[:5])), ROBUST, 0).x_fit[:, 0]
    assert x[:5].min() > x[5:].max() + 1


@pytest.mark.parametrize(
    ("dataset", "model", "network", "features", "target"),
    [
        (Dataset(file="a.csv"), "relu-100x3", True, "robust", "standard"),
        (Dataset(), "mine", True, "robust", "standard"),
        (Dataset(file="a.csv"), "linear", False, "standard", "standard"),
        (Dataset(own=Own(scaling=OwnScaling(target="none"))), "relu-100x3", True, "robust", "none"),
        (Dataset(own=Own(scaling=OwnScaling(features="none"))), "wide", True, "robust", "standard"),
        (built_in().datasets["bike"], "relu-100x3", True, "none", "minmax"),
        (built_in().datasets["bike"], "wide", True, "standard", "standard"),
        (built_in().datasets["diamonds"], "wide", True, "standard", "standard"),
        (built_in().datasets["friedman"], "wide", True, "standard", "standard"),
    ],
)
def test_only_networks_on_a_users_table_are_scaled_robustly(
    dataset, model, network, features, target
):
    for one in (dataset, msgspec.convert(msgspec.to_builtins(dataset), Dataset)):
        assert one.scaling_for(model, network=network) == Scaling(features=features, target=target)


@pytest.mark.parametrize("column", ["b", "price"])
def test_the_column_and_line_of_a_wild_cell_are_named(tmp_path, column):
    table = from_file(tmp_path / "a.csv", "Title\n" + spoilt(TEST[5], column).to_csv(index=False))
    place = f"line {TEST[5] + 3} of a.csv"
    [sentence] = {wild_row(table, TEST, NOISE[:40] + size * np.eye(40)[5]) for size in (50, -1e9)}
    assert f'{place}: its "{column}" is far from the other values' in sentence
    [warning] = profile(table).warnings
    assert f'"{column}" has a value far from all the others, in {place}.' in warning


def test_a_row_with_no_wild_cell_has_its_target_named():
    assert 'its "price" is far from what' in wild_row(from_frame(CLEAN), TEST, np.eye(40)[0])


def test_no_row_is_blamed_without_cause():
    table, one = from_frame(CLEAN), np.eye(40)[0]
    for residuals in (NOISE[:40], 0 * one, 1e-14 * one, np.nan * one, one[:10]):
        assert wild_row(table, TEST[: len(residuals)], residuals) is None
    assert wild_row(load("bike", built_in().datasets["bike"]), TEST, 1e4 * one) is None
