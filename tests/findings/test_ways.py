"""The soonest way to train the user's own network."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.runs import own_run

from bench.findings.run import findings_of

STOCK, TF, JAX = ("keras", "stock"), ("keras", "tuned"), ("keras-jax", "tuned")
WAYS = {STOCK: (1.0, 1.0, 3.0), TF: (0.5, 0.25, 0.25), JAX: (2.5, 0.0625, 0.0625)}


def soonest(ways=WAYS, trainings=1, **options):
    (found,) = findings_of(own_run(ways, **{"noise": 0} | options), trainings).advice
    return found


def name(result):
    return result and (result.row.backend, result.row.loop)


def test_the_winner_has_the_shortest_whole_wait_and_not_the_shortest_training():
    found = soonest()
    assert (name(found.way), found.way.row.total_s, name(found.usual)) == (TF, 0.75, STOCK)
    assert (name(found.with_more_trainings.way), found.with_more_trainings.count) == (JAX, 6)
    assert (name(found.with_more_epochs.way), found.with_more_epochs.count) == (JAX, 107)
    many = soonest(trainings=20)
    assert (name(many.way), many.way.row.total_s) == (JAX, 2.5625 + 19 * 0.125)
    assert many.with_more_trainings is None


@pytest.mark.parametrize(
    ("check", "more", "objection"),
    [
        ("differs", {}, "differs"),
        ("unknown", {}, "unchecked"),
        (None, {}, "unchecked"),
        ("agrees", {"rmse": 120.0}, "less accurate"),
    ],
)
def test_a_loop_in_doubt_is_passed_over_with_the_reason(check, more, objection):
    found = soonest(WAYS | {TF: (*WAYS[TF], more)}, checks={TF: check})
    assert name(found.way) == JAX
    assert [(name(way), why) for way, why in found.passed_over] == [(TF, objection)]


def test_with_no_loop_checked_and_no_stock_nothing_is_advised():
    assert soonest({TF: WAYS[TF]}, checks={TF: None}).way is None


def test_a_run_that_timed_no_second_model_advises_only_for_one():
    old = {way: (first, None, train_s) for way, (first, _, train_s) in WAYS.items()}
    assert (name(soonest(old).way), soonest(old, trainings=2).way) == (TF, None)


def test_a_tie_is_called_one():
    assert name(soonest({STOCK: (1, 1, 1.02), TF: (1, 1, 1)}).close) == STOCK
    assert soonest().close is None


def test_compiling_is_suggested_only_for_a_long_wait():
    assert [soonest(trainings=n).may_pay_to_compile for n in (1, 2000)] == [False, True]


seconds = st.floats(0.01, 50)


@settings(max_examples=60)
@given(
    st.dictionaries(
        st.tuples(st.sampled_from(["keras", "keras-jax"]), st.sampled_from(["stock", "tuned"])),
        st.tuples(seconds, seconds, seconds),
        min_size=1,
    ),
    st.integers(1, 30),
)
def test_the_advice_follows_from_the_rows(ways, trainings):
    run = own_run(ways, noise=0)
    found = findings_of(run, trainings)
    (advice,), rows = found.advice, [result.row for result in found.results]
    for row in rows:
        later = (trainings - 1) * (row.next_setup_s + row.train_s)
        assert row.total_s == pytest.approx(row.setup_s + row.train_s + later)
    assert advice.way.row.total_s == min(row.total_s for row in rows)
    if overtaking := advice.with_more_trainings:
        before, after = (
            overtaking.way.wait_s(n) - advice.way.wait_s(n)
            for n in (overtaking.count - 1, overtaking.count)
        )
        assert before >= -1e-9 and after <= 1e-9
