"""What a network of the user's is built from, and called with."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backends.inputs import Inputs
from bench.core.errors import BenchError
from bench.running.plan import make_plan
from bench.study.load import load_study


def inputs_for(build, frame, seed=0):
    plan = make_plan(load_study(torch="math:pi", loop="tuned", data=frame, target="y"))
    split = plan.job(0, seed).split
    return Inputs.named_by(build, split.x_fit.shape[1], split.columns), split


def table(seed=0):
    random = np.random.RandomState(seed)
    shops = [f"shop {level}" for level in random.zipf(1.4, 400) % 90]
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.randint(0, 9, 400), "D")
    columns = {"shop": shops, "size": random.rand(400), "day": days, "y": random.rand(400)}
    return pd.DataFrame(columns | {"day_trend": random.rand(400)})


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_each_level_of_the_training_rows_has_an_index_and_all_others_share_one(seed):
    frame = table(seed)
    inputs, split = inputs_for(lambda n_numbers, cardinalities: None, frame, seed)
    (size,) = inputs.arguments[1]["cardinalities"]
    trained = inputs.of(split.x_fit[: split.n_train])[1][:, 0]
    assert set(trained) == set(range(1, trained.max() + 1)) and trained.max() < size
    tested = pd.Series(inputs.of(split.x_test)[1][:, 0], frame.shop[split.test_rows])
    assert tested.groupby("shop").nunique().max() == 1
    assert tested[tested > 0].reset_index().groupby(0).shop.nunique().max() == 1
    assert 0 in set(tested) <= {0, *trained}


def test_the_three_forms_hold_the_same_numbers():
    builds = (lambda n: None, lambda n_numbers, cardinalities: None, lambda columns: None)
    (whole, split), (pair, _), (named, _) = (inputs_for(build, table()) for build in builds)
    columns = named.arguments[1]["columns"]
    assert list(columns) == [
        *("shop", "size", "day_trend", "day_weekday_sin", "day_weekday_cos", "day_weekend"),
        "day_trend_",
    ]
    numbers, indices = pair.of(split.x_test)
    assert indices.dtype == np.int64 and pair.arguments[1]["n_numbers"] == 6
    np.testing.assert_array_equal(
        np.hstack(list(named.of(split.x_test).values())), np.c_[indices, numbers]
    )
    np.testing.assert_array_equal(whole.of(split.x_test)[:, -6:], numbers)
    assert whole.arguments == ((split.x_test.shape[1] - 1,), {})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            {"torch": "m.py:f", "loss": "hubre"},
            "Write squared, half-squared, absolute, huber, FILE",
        ),
        ({"torch": "m.py:f", "clip-grad-norm": 0}, "clip_grad_norm must be above 0"),
        ({"keras": "m.py:f", "loss": "m.py:g"}, 'loss cannot be "m.py:g"'),
        ({"keras": "m.py:f", "callbacks": "stop"}, 'callbacks cannot be "stop"'),
    ],
)
def test_a_bad_setting_is_named(table, message):
    with pytest.raises(BenchError, match=message):
        load_study({"models": {"m": table}})
