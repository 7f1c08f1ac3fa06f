import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split
from support.tables import from_frame, houses, kinds

from bench.core.errors import BenchError
from bench.preparing.table import load
from bench.study.dataset import Dataset


def assert_apart(table, labels, seed):
    parts = table.holdout.rows(seed)
    assert sorted(np.concatenate(parts)) == list(range(table.n_rows))
    sides = [set(np.asarray(labels)[rows]) for rows in parts]
    assert all(sides)
    assert sum(map(len, sides)) == len(set(labels))


def drawn(n, levels, seed=0):
    """Three columns of so many levels, or of measurements."""
    random = np.random.RandomState(seed)
    x = random.randint(levels, size=(n, 3)) if levels else random.normal(size=(n, 3))
    return pd.DataFrame(x, columns=["a", "b", "c"]).assign(price=random.normal(size=n))


@pytest.mark.parametrize("levels", [0, 6, 10])
def test_copies_stay_on_one_side_whatever_their_identifiers(levels):
    originals = np.random.RandomState(0).permutation(400) % 100
    table = from_frame(drawn(100, levels).iloc[originals].assign(id=range(400)))
    for seed in range(5):
        assert_apart(table, originals, seed)
        assert list(map(len, table.holdout.rows(seed))) == [256, 64, 80]


def test_one_copy_with_gaps_is_found():
    frame = houses(200).assign(area=lambda f: f.area.mask(f.index < 9))
    originals = [*range(200), 3]
    for seed in range(20):
        assert_apart(from_frame(frame.iloc[originals]), originals, seed)


@pytest.mark.parametrize("levels", [2, 5, 10])
@pytest.mark.parametrize(
    "target",
    [
        lambda f: f.price.round(),
        lambda f: (f.a + f.price).round(),
        lambda f: (f.price > 1.5) * f.price,
        lambda f: np.sqrt(f.a + 10 * f.b + 100 * f.c),
    ],
    ids=["rating", "related rating", "mostly zero", "fixed by the inputs"],
)
def test_rows_that_coincide_by_chance_are_split_as_any_others(levels, target):
    frame = drawn(600, levels).assign(price=target)
    assert frame.duplicated().any()
    test = from_frame(frame).holdout.rows(1)[2]
    np.testing.assert_array_equal(test, np.random.RandomState(1).permutation(600)[:120])


def test_a_split_seed_gives_scikit_learns_rows_even_among_copies():
    table = from_frame(pd.concat([houses()] * 3), split_seed=7)
    expected = train_test_split(range(180), test_size=0.2, random_state=7)[1]
    assert table.holdout.rows(0)[2].tolist() == expected


@settings(max_examples=40)
@given(
    counts=st.lists(st.integers(1, 30), min_size=3, max_size=25).filter(lambda c: sum(c) >= 10),
    seed=st.integers(0, 2**32 - 1),
    split_seed=st.sampled_from([None, 3]),
)
def test_a_group_stays_on_one_side_of_every_split(counts, seed, split_seed):
    shops = np.repeat(np.arange(len(counts)), counts)
    frame = drawn(len(shops), 0).assign(shop=shops)
    table = from_frame(frame, group="Shop", split_seed=split_seed)
    assert_apart(table, shops, seed)
    assert (table.n_features, kinds(table)["shop"]) == (3, "ignored")


def test_many_small_groups_give_every_seed_the_same_sizes():
    shops = np.random.RandomState(0).randint(300, size=600)
    table = from_frame(drawn(600, 0).assign(shop=shops), group="shop")
    assert {tuple(map(len, table.holdout.rows(seed))) for seed in range(10)} == {(384, 96, 120)}


def test_the_checksum_follows_the_groups_and_not_their_names():
    frame, rows = houses(), np.arange(60)
    pairs, renamed, thirds, singles, gaps = (
        from_frame(frame.assign(shop=shops), group="shop").checksum
        for shops in (rows // 2, [f"s{-i}" for i in rows // 2], rows // 3, rows, np.nan)
    )
    assert pairs == renamed != thirds
    assert singles == gaps == from_frame(frame).checksum != pairs


def test_a_test_frame_gives_the_test_rows_and_needs_no_group():
    frame, test = houses().assign(shop=np.arange(60) // 5), houses(7, seed=1)
    table = load("test", Dataset(target="price", group="shop"), frame, test)
    assert table.holdout.rows(0)[2].tolist() == list(range(60, 67))
    assert_apart(table, [*frame.shop, *[-1] * 7], 0)
    assert table.locate(61) == "row 2 of the test data"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "price"}, "is the target"),
        ({"group": "twn"}, 'Did you mean "town"'),
        ({"group": "big"}, "too few values to split by: 2"),
        ({"group": "town", "split": "time"}, '3 values of "town" are in both'),
    ],
)
def test_groups_that_cannot_be_kept_apart_are_refused(options, message):
    with pytest.raises(BenchError, match=message):
        from_frame(houses().assign(big=lambda f: f.area > 900), **options)
