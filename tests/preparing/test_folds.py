import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.core.errors import BenchError
from bench.preparing.holdout import Holdout, Sizes
from bench.preparing.table import load
from bench.stats.intervals import paired
from bench.stats.verdict import two_sided
from bench.study.dataset import Dataset


def table(folds, n_rows=120, copies=0, **settings):
    random = np.random.RandomState(n_rows)
    frame = pd.DataFrame({name: random.rand(n_rows) for name in "abcy"})
    frame["shop"] = random.zipf(1.5, n_rows) % 30
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.randint(0, 40, n_rows), "D")
    frame = pd.concat([frame, frame[:copies]], ignore_index=True)
    return frame, load("t", Dataset(target="y", **settings), frame, folds=folds).holdout


@settings(max_examples=25)
@given(st.integers(2, 7), st.integers(60, 150), st.sampled_from(["rows", "groups", "copies"]))
def test_each_row_is_tested_once_in_a_round_and_its_group_goes_with_it(folds, n_rows, kind):
    options = {"groups": {"group": "shop"}, "copies": {"copies": 40}}.get(kind, {})
    frame, holdout = table(folds, n_rows, **options)
    key = frame.shop if kind == "groups" else frame.y
    splits = [holdout.rows(seed) for seed in range(2 * folds)]
    for splits_of_round in (splits[:folds], splits[folds:]):
        assert sorted(np.concatenate([s[2] for s in splits_of_round])) == list(frame.index)
    for parts in splits:
        assert sorted(np.concatenate(parts)) == list(frame.index) and all(map(len, parts))
        assert sum(key[part].nunique() for part in parts) == key.nunique()
    if kind == "rows":
        assert len({len(train) for train, _, _ in splits}) == 1
        assert set(splits[0][2]) != set(splits[folds][2])


@given(st.integers(2, 6))
def test_rolling_windows_never_train_on_the_future(folds):
    frame, holdout = table(folds, split="time")
    tested = []
    for seed in range(folds):
        train, validation, test = (frame.day[part] for part in holdout.rows(seed))
        assert train.is_monotonic_increasing
        assert train.max() < validation.min() and validation.max() < test.min()
        tested += list(test.index)
    assert len(tested) == len(set(tested)) and frame.day.idxmax() in tested
    assert len(tested) == pytest.approx(120 * folds / (folds + 1), abs=5)


@pytest.mark.parametrize(
    ("folds", "options", "message"),
    [
        (121, {}, "120 rows, too few"),
        (31, {"group": "shop"}, "groups, too few"),
        (50, {"split": "time"}, "too few for --folds 50"),
        (3, {"split_seed": 1}, "has fixed test rows"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(folds, options, message):
    with pytest.raises(BenchError, match=message):
        table(folds, **options)


@pytest.mark.parametrize(("folds", "n_seeds"), [(5, 5), (5, 20), (None, 5), (None, 20)])
def test_equally_good_models_are_told_apart_in_at_most_one_table_in_twenty(folds, n_seeds):
    """Each model sees one half of the features, and the halves say equally much."""
    holdout = Holdout(Sizes(160, 0, 40), None, None, folds=folds)
    splits, random = [holdout.rows(seed) for seed in range(n_seeds)], np.random.RandomState(0)
    told_apart = {0.0: 0, 0.25: 0}
    for _ in range(400):
        x = random.standard_normal((200, 6))
        y, errors = x.sum(1) + random.standard_normal(200), [[], []]
        for train, _, test in splits:
            for half, found in zip((x[:, :3], x[:, 3:]), errors, strict=True):
                weights = np.linalg.lstsq(half[train], y[train])[0]
                found.append(np.sqrt(np.mean((half[test] @ weights - y[test]) ** 2)))
        for overlap in told_apart:
            verdict = two_sided(paired(*errors, overlap=overlap), 0.01)
            told_apart[overlap] += verdict in ("better", "worse")
    assert told_apart[0.25] <= 20
    assert n_seeds == 5 or told_apart[0.0] > 40  # which is what the correction is for
