"""Backends, models and settings against each other."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.runs import case, simulate

from backends.models import TrainFunction
from bench.findings.backends import ErrorGap
from bench.findings.models import NothingBeatsMean, Use
from bench.findings.run import findings_of

LINEAR, MEAN = (case("sklearn", "linear"), {}), (case("sklearn", "mean"), {})


def on_bike(entries, **options):
    return findings_of(simulate(entries, **options)).datasets["bike"]


def backends(results):
    return [result.row.backend for result in results]


@pytest.mark.parametrize(
    ("train_s", "options", "place"),
    [
        (2.0, {"noise": 0}, "slower"),
        (1.04, {"noise": 0}, "equal"),
        (1.2, {"noise": 0.3, "seeds": 2}, "unsure"),
        (9.0, {"seeds": 1}, "unsure"),
    ],
)
def test_a_backend_is_fastest_only_when_the_interval_clears_5_percent(train_s, options, place):
    (race,) = on_bike([(case("keras"), {}), (case(), {"train_s": train_s})], **options).races
    assert len(getattr(race, place)) == 1
    assert bool(race.winner) == (place == "slower")


def test_each_loop_has_its_own_ranking_and_an_estimate_stays_one():
    times = {"keras": (7.0, 0.2), "torch": (1.0, 0.4)}
    entries = [(case(name), {"stock_train_s": s, "train_s": t}) for name, (s, t) in times.items()]
    tuned, stock = findings_of(simulate(entries, noise=0)).tallies
    assert (stock.wins, stock.estimated) == ((("torch", 1),), True)
    assert (tuned.wins, tuned.gains, tuned.estimated) == ((("keras", 1),), (35, 2.5), True)


def test_equal_backends_are_rarely_told_apart():
    entries = [(case(backend), {}) for backend in ("keras", "torch", "mxnet", "jax")]
    found = [on_bike(entries, noise=0.05, rng=rng) for rng in range(100)]
    assert sum(bool(each.races[0].winner) for each in found) <= 2
    assert sum(isinstance(each.error_gaps[0], ErrorGap) for each in found) <= 6


def test_rmse_and_mae_are_judged_apart():
    entries = [(case("keras"), {"mae": 80.0}), (case("torch"), {"rmse": 120.0, "mae": 80.0})]
    ((gap,),) = (found.widest for found in on_bike(entries).error_gaps)
    assert (gap.metric, gap.one.row.backend) == ("rmse", "torch")
    (contest,) = on_bike([(case(), {"rmse": 90.0, "mae": 88.0}), LINEAR, MEAN], noise=0).contests
    assert [duel.verdicts for duel in contest.duels] == [{"rmse": "better", "mae": "worse"}]


def test_a_faulty_backend_does_not_count_against_the_network():
    faulty = case("mine.py:Mine"), {"rmse": 500.0, "train_s": 0.1}
    (contest,) = on_bike([(case(), {"rmse": 80.0}), faulty, LINEAR]).contests
    assert contest.winner.row.backend == "torch"


def test_one_seed_cannot_rank_a_network_against_baselines():
    (contest,) = on_bike([(case(), {"rmse": 10.0}), LINEAR], seeds=1).contests
    assert (contest.winner, contest.duels) == (None, ())


def test_a_network_meets_the_baseline_that_had_as_many_rows():
    errors = {(100, "net"): 150, (100, "linear"): 120, (1000, "net"): 80, (1000, "linear"): 100}
    entries = [(case("x", model, rows=n), {"rmse": rmse}) for (n, model), rmse in errors.items()]
    winners = (contest.winner.row for contest in on_bike(entries).contests)
    assert [(row.rows, row.model) for row in winners] == [(100, "linear"), (1000, "net")]


def test_only_a_network_is_asked_whether_it_is_worth_it():
    ridge = case("python", "ridge", definition=TrainFunction(code="r.py:fit"), loop="stock")
    assert findings_of(simulate([(ridge, {"rmse": 50.0}), LINEAR])).worth == {}
    entries = [(case(), {"rmse": 70.0}), (ridge, {"rmse": 50.0}), LINEAR]
    assert findings_of(simulate(entries)).worth == {"bike": "not worth it"}


def test_no_model_is_advised_that_does_not_beat_the_mean():
    entries = [
        (case("x", model, dataset), {"rmse": rmse, "train_s": seconds})
        for dataset in "ab"
        for model, rmse, seconds in (("net", 201.0, 0.1), ("mean", 200.0, 1.0))
    ]
    assert findings_of(simulate(entries, noise=0)).choice == NothingBeatsMean()


def test_a_sweeps_value_is_chosen_on_validation_rows_and_neither_by_test_error_nor_by_speed():
    figures = {8: (0.5, 90.0, 9.0), 16: (0.4, 100.0, 4.0), 32: (0.9, 300.0, 1.0)}
    entries = [
        (case(batch_size=size), {"validation_error": error, "rmse": rmse, "train_s": seconds})
        for size, (error, rmse, seconds) in figures.items()
    ]
    found = on_bike([*entries, LINEAR])
    assert found.best_values[0].best.row.batch_size == found.contests[0].one.row.batch_size == 16
    assert on_bike([(item, {}) for item, _ in entries]).best_values[0].best is None


def crossovers(axis, curves, **options):
    entries = [
        (case(backend, device=device, **{axis: value}), {"train_s": time})
        for (backend, device), times in curves.items()
        for value, time in zip((2, 4, 8, 16), times, strict=True)
    ]
    (value,) = on_bike(entries, **options).best_values
    return [(c.before, c.after, c.low, c.high) for c in value.sweep.crossovers]


@pytest.mark.parametrize("axis", ["batch_size", "width", "rows", "threads"])
def test_a_crossover_spans_the_steps_at_which_neither_leads(axis):
    curves = {("keras", "cpu"): (1, 1, 2, 4), ("torch", "cpu"): (2, 2, 2, 2)}
    assert crossovers(axis, curves) == [("keras", "torch", 4, 16)]


def test_a_gpu_can_overtake_and_noise_cannot():
    curves = {("torch", "cpu"): (1, 1, 4, 8), ("torch", "cuda:0"): (2, 2, 2, 2)}
    assert crossovers("width", curves) == [("torch cpu", "torch cuda:0", 4, 8)]
    assert not crossovers("rows", dict.fromkeys(curves, (1,) * 4), noise=0.05)


def test_the_best_in_each_precision_are_compared_in_time_and_error():
    entries = [
        (case("torch"), {"train_s": 9.0}),
        (case("jax"), {"train_s": 4.0}),
        (case("torch", precision="bf16"), {"train_s": 2.0, "rmse": 103.0}),
        (case("jax", precision="bf16"), {"train_s": 3.0}),
        (case(precision="tf32", device="cuda:0"), {}),
    ]
    (gain,) = on_bike(entries, noise=0).precisions
    assert backends([gain.one, gain.usual]) == ["torch", "jax"]
    assert (gain.time, gain.error) == ("better", "worse")


figures = st.fixed_dictionaries({"train_s": st.floats(0.1, 9), "rmse": st.floats(50, 300)})
cases = st.tuples(
    st.sampled_from(["keras", "torch", "jax"]), st.sampled_from(["net", "wide", "linear", "mean"])
)


@settings(max_examples=50)
@given(st.dictionaries(cases, st.tuples(figures, figures), min_size=1), st.floats(0, 0.1))
def test_every_finding_follows_from_the_rows_shown_with_it(drawn, noise):
    entries = [
        (case(backend, model, dataset), dict(values))
        for (backend, model), both in drawn.items()
        for dataset, values in zip("ab", both, strict=True)
    ]
    found = findings_of(simulate(entries, noise=noise))
    for name, dataset in found.datasets.items():
        rows = [result.row for result in dataset.results]
        for race in dataset.races:
            same = [row.train_s for row in rows if row.model == race.first.row.model]
            assert race.first.row.train_s == min(same)
            assert all(other.row.train_s > race.first.row.train_s for other in race.slower)
        for gap in (g for each in dataset.error_gaps for g in getattr(each, "widest", ())):
            assert getattr(gap.one.row, gap.metric) > getattr(gap.other.row, gap.metric)
        for contest in dataset.contests:
            assert all(result.row in rows for result in (contest.one, *contest.rivals))
            for duel in contest.duels:
                lower = contest.one.row.rmse < duel.rival.row.rmse
                assert duel.verdicts["rmse"] != ("worse" if lower else "better")
        if found.worth.get(name) == "worth it":
            networks = [row.rmse for row in rows if row.model in ("net", "wide")]
            assert min(networks) < min(r.row.rmse for r in dataset.contests[0].rivals)
    if isinstance(found.choice, Use):
        best, *_ = standings = {e.model: e.standing.rmse_over_best for e in found.ranking.entrants}
        assert found.choice.is_leader == (found.choice.choice.model == best)
        chosen = standings[found.choice.choice.model]
        assert chosen <= 1.05 * standings[best] and chosen < standings.get("mean", 99)
