import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split
from support.tables import from_file, from_frame, houses, rmse_of_least_squares

from bench.core.errors import BenchError
from bench.core.scaling import Scaling
from bench.preparing.split import prepare

SCALINGS = [
    Scaling(),
    Scaling(features="none", target="minmax"),
    Scaling(features="robust", target="none"),
]


def untidy(n=150, seed=0):
    frame, random = houses(n, seed), np.random.RandomState(seed)
    return frame.assign(
        area=frame.area.mask(random.rand(n) < 0.2),
        sold=frame.sold.mask(random.rand(n) < 0.1),
        street=[f"street {i}" for i in random.geometric(0.2, n)],
    )


def row_order(table, seed):
    return np.concatenate(table.holdout.rows(seed))


@pytest.mark.parametrize("scaling", SCALINGS)
def test_test_and_validation_rows_cannot_influence_what_is_fitted(scaling):
    frame = untidy()
    table = from_frame(frame, max_levels=4)
    held_out = row_order(table, 3)[table.sizes.train :]
    frame.loc[held_out, ["area", "rooms", "price"]] = 1e6, 900, -1e9
    frame.loc[held_out, "price"] -= held_out  # or they would be copies
    frame.loc[held_out, "street"] = "street 9"  # now the commonest level of the table
    frame.loc[held_out, "sold"] = pd.Timestamp("2030-01-01")

    before, after = (prepare(t, scaling, 3) for t in (table, from_frame(frame, max_levels=4)))
    np.testing.assert_array_equal(before.x_fit[: before.n_train], after.x_fit[: after.n_train])
    np.testing.assert_array_equal(before.y_fit[: before.n_train], after.y_fit[: after.n_train])
    assert before.restore(1.0) == after.restore(1.0)
    assert not np.array_equal(before.x_test, after.x_test)


@settings(max_examples=25)
@given(n=st.integers(10, 120), seed=st.integers(0, 2**32 - 1), scaling=st.sampled_from(SCALINGS))
def test_every_seed_uses_each_row_once_in_finite_arrays_of_one_shape(n, seed, scaling):
    table = from_frame(untidy(n))
    split = pickle.loads(pickle.dumps(prepare(table, scaling, seed)))
    sizes = table.sizes
    for x, y, n_rows in (
        (split.x_fit, split.y_fit, sizes.train + sizes.validation),
        (split.x_test, split.y_test, sizes.test),
    ):
        assert (x.shape, y.shape) == ((n_rows, table.n_features), (n_rows,))
        assert np.isfinite(x).all()
    restored = np.r_[split.restore(split.y_fit), split.y_test]
    np.testing.assert_allclose(np.sort(restored), np.sort(table.target.values), atol=1e-6)


def test_numbers_are_imputed_and_standardised_as_by_scikit_learn():
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    frame = untidy()[["area", "rooms", "price"]]
    table = from_frame(frame)
    x = frame[["area", "rooms"]].to_numpy()[row_order(table, 0)]
    fitted = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    fitted.fit(x[: table.sizes.train])
    np.testing.assert_allclose(
        prepare(table, Scaling(), 0).x_test, fitted.transform(x[-table.sizes.test :])
    )


def test_a_column_that_varies_only_in_test_rows_is_silent():
    frame = houses()[["area", "price"]]
    last = row_order(from_frame(frame), 0)[-1]
    frame["spike"] = np.where(frame.index == last, 1e9, 0.1)
    assert not prepare(from_frame(frame), Scaling(), 0).x_test[:, 1].any()


def test_rare_levels_share_an_input():
    town = ["a"] * 60 + ["b"] * 50 + ["c", "d", "e", "f", "g"] * 2
    table = from_frame(houses(120)[["price"]].assign(town=town))
    x = prepare(table, Scaling(features="none"), 0).x_fit
    expected = np.minimum(pd.factorize(np.array(town))[0], 2)[row_order(table, 0)[: len(x)]]
    np.testing.assert_array_equal(x, np.eye(3)[expected])


def test_calendar_inputs_carry_the_season_and_the_weekend():
    days = pd.date_range("2022-01-01", periods=700)
    price = 10 * np.cos(2 * np.pi * days.day_of_year / 365.25) + 5 * (days.day_of_week >= 5)
    table = from_frame(pd.DataFrame({"day": days, "price": price}))
    assert rmse_of_least_squares(prepare(table, Scaling(), 0)) < 0.1


def test_logs_are_taken_and_undone():
    area = houses().area
    frame = pd.DataFrame({"area": area, "price": (area + 1) ** 2 - 3})
    split = prepare(from_frame(frame, log_features=1.0, log_target=3.0), Scaling(), 0)
    assert rmse_of_least_squares(split) < 1e-5
    assert set(split.y_test) <= set(frame.price)


def test_a_log_of_a_negative_number_is_refused():
    with pytest.raises(BenchError, match=r'log\(0 \+ x\) of "price".*log_target above'):
        from_frame(houses(), log_target=0.0)


def test_a_sorted_file_trains_as_well_as_a_shuffled_one():
    frame = houses(600)
    ranked = frame.sort_values("price").assign(row=range(600))
    errors = [
        np.mean([rmse_of_least_squares(prepare(table, Scaling(), seed)) for seed in range(20)])
        for table in (from_frame(frame), from_frame(ranked))
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.06)


def test_a_split_seed_tests_on_the_rows_that_scikit_learn_does():
    frame = houses(97)
    table = from_frame(frame, split_seed=20)
    first, second = (prepare(table, Scaling(), seed) for seed in (0, 1))
    expected = train_test_split(frame.price, test_size=0.2, random_state=20)[1]
    np.testing.assert_array_equal(first.y_test, expected)
    np.testing.assert_array_equal(second.y_test, expected)
    assert not np.array_equal(first.y_fit, second.y_fit)


def test_a_split_by_time_tests_on_later_days_only():
    frame = houses(200)
    frame["sold"] = frame.sold.dt.to_period("M").dt.start_time
    table = from_frame(frame, split="time")
    days = frame.sold.to_numpy()[row_order(table, 0)]
    assert days[: -table.sizes.test].max() < days[-table.sizes.test :].min()
    assert abs(table.sizes.test - 40) < 8


def test_a_split_by_time_needs_one_time_for_every_row():
    with pytest.raises(BenchError, match="--time-column"):
        from_frame(houses().assign(built=houses(seed=1).sold), split="time")
    with pytest.raises(BenchError, match='rows have no "sold"'):
        from_frame(untidy(), split="time")


def test_a_test_file_is_matched_by_name_and_changes_nothing_that_is_fitted(tmp_path):
    train, test = houses(), houses(3, seed=1).assign(town="Atlantis")
    test.rename(columns=str.upper).iloc[:, ::-1].to_csv(
        tmp_path / "test.csv", sep=";", decimal=",", index=False
    )
    options = {"test_file": str(tmp_path / "test.csv"), "validation_size": 0.0}
    table = from_file(tmp_path / "train.csv", train.to_csv(index=False), **options)
    split = prepare(table, Scaling(features="none"), 0)
    assert (split.n_train, table.n_features) == (60, from_frame(train).n_features)
    np.testing.assert_array_equal(split.y_test, test.price)
    np.testing.assert_array_equal(split.x_test[:, :4], np.c_[test.area, np.zeros((3, 3))])

    test.drop(columns="rooms").to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(BenchError, match=r'test\.csv has no column "rooms"'):
        from_file(tmp_path / "train.csv", **options)


def test_drawing_rows_keeps_the_inputs_and_is_not_a_prefix():
    frame = untidy(400).sort_values("price")
    table = from_frame(frame, rows=50)
    assert (table.n_rows, table.n_features) == (50, from_frame(frame).n_features)
    assert table.target.values.max() > frame.price.median()
    with pytest.raises(BenchError, match="10 to 400"):
        from_frame(frame, rows=401)
