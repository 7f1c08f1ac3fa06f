import math

import pytest
from support.runs import case, default_run, simulate

from backends.models import KINDS
from bench.analysis.speed import payback
from bench.analysis.summary import results_of
from bench.analysis.sweeps import sweeps
from bench.output.conclusions import conclusions, sweep_sentences
from bench.output.doubts import doubts

LINEAR, MEAN = (case("sklearn", "linear"), {}), (case("sklearn", "mean"), {})


def concluded(topic, entries, **options):
    return [c for c in conclusions(results_of(simulate(entries, **options))) if c.topic == topic]


@pytest.mark.parametrize(
    ("train_s", "options", "winner", "text"),
    [
        (2.0, {"noise": 0}, "keras", "keras is fastest; torch takes 2.0× as long."),
        (1.04, {"noise": 0}, None, "keras and torch are equally fast to within 5%"),
        (1.2, {"noise": 0.3, "seeds": 2}, None, "Cannot tell whether"),
        (9.0, {"seeds": 1}, None, "on one seed"),
    ],
)
def test_a_backend_is_fastest_only_when_the_interval_clears_5_percent(
    train_s, options, winner, text
):
    (found,) = concluded("speed", [(case("keras"), {}), (case(), {"train_s": train_s})], **options)
    assert found.winner == winner
    assert text in found.text


def test_each_loop_has_its_own_ranking():
    times = {("keras", "stock"): 5.0, ("torch", "stock"): 1.0, ("keras", "tuned"): 0.2}
    times["torch", "tuned"] = 0.4
    found = concluded("speed", [(case(b, loop=p), {"train_s": t}) for (b, p), t in times.items()])
    assert {c.subject: c.winner for c in found} == {
        "net, stock loop": "torch",
        "net, tuned loop": "keras",
    }


def test_equal_backends_are_rarely_told_apart():
    entries = [(case(backend), {}) for backend in ("keras", "torch", "mxnet", "jax")]
    for topic, most in (("speed", 2), ("accuracy", 6)):
        found = [concluded(topic, entries, noise=0.05, rng=rng)[0] for rng in range(100)]
        assert sum(c.winner is not None for c in found) <= most


def test_rmse_and_mae_are_judged_apart():
    entries = [(case("keras"), {"mae": 80.0}), (case("torch"), {"rmse": 120.0, "mae": 80.0})]
    (found,) = concluded("accuracy", entries)
    assert found.text == "torch's RMSE is 20% higher than keras's; MAE shows no clear gap."


def test_a_network_can_beat_a_baseline_in_one_error_and_lose_in_the_other():
    entries = [(case(), {"rmse": 90.0, "mae": 88.0}), LINEAR, MEAN]
    (found,) = concluded("baselines", entries, noise=0)
    assert found.text == (
        "The network beats linear in RMSE (10% lower), but loses to it in MAE (10% higher). "
        "It fitted 467 rows, and linear 584."
    )


def test_a_faulty_backend_does_not_count_against_the_network():
    entries = [(case(), {"rmse": 80.0}), (case("mine.py:Mine"), {"rmse": 500.0}), LINEAR]
    assert concluded("baselines", entries)[0].winner == "net"


def test_one_seed_cannot_rank_a_network_against_baselines():
    (found,) = concluded("baselines", [(case(), {"rmse": 10.0}), LINEAR], seeds=1)
    assert (found.winner, "one seed" in found.text) == (None, True)


def test_a_network_meets_the_baseline_that_had_as_many_rows():
    entries = [
        (case(backend, model, rows=rows), {"rmse": rmse})
        for rows, errors in ((100, (150.0, 120.0)), (1000, (80.0, 100.0)))
        for backend, model, rmse in zip(
            ("torch", "sklearn"), ("net", "linear"), errors, strict=True
        )
    ]
    assert {c.subject: c.winner for c in concluded("baselines", entries)} == {
        "net, tuned loop, 100 rows": "linear",
        "net, tuned loop, 1,000 rows": "net",
    }


@pytest.mark.parametrize(
    ("train_s", "noise", "trainings"),
    [(0.25, 0, 9.5 / 0.75), (1.5, 0, math.inf), (0.95, 0.05, None)],
)
def test_compiling_pays_once_the_time_saved_covers_its_extra_set_up(train_s, noise, trainings):
    entries = [
        (case(loop="stock"), {"train_s": 9.0}),
        (case(loop="tuned"), {"train_s": 1.0, "setup_s": 0.5}),
        (case(loop="compiled"), {"train_s": train_s, "setup_s": 10.0}),
    ]
    loops = {result.row.loop: result for result in results_of(simulate(entries, noise=noise))}
    assert payback(loops["compiled"], loops["tuned"]) == trainings


def swept(axis, curves, **options):
    entries = [
        (case(backend, device=device, **{axis: value}), {"train_s": time})
        for (backend, device), times in curves.items()
        for value, time in zip((2, 4, 8, 16), times, strict=True)
    ]
    (sweep,) = sweeps(results_of(simulate(entries, **options)))
    return sweep


@pytest.mark.parametrize("axis", ["batch_size", "width", "rows", "threads"])
def test_a_crossover_spans_the_steps_at_which_neither_leads(axis):
    sweep = swept(axis, {("keras", "cpu"): (1, 1, 2, 4), ("torch", "cpu"): (2, 2, 2, 2)})
    assert [(c.before, c.after, c.low, c.high) for c in sweep.crossovers] == [
        ("keras", "torch", 4, 16)
    ]


def test_the_gpu_overtaking_the_cpu_is_a_crossover():
    sweep = swept("width", {("torch", "cpu"): (1, 1, 4, 8), ("torch", "cuda:0"): (2, 2, 2, 2)})
    assert "torch cuda:0 overtakes torch cpu between width 4 and 8" in sweep_sentences(sweep)


def test_curves_that_cross_by_noise_have_no_crossover():
    sweep = swept("rows", {("keras", "cpu"): (1,) * 4, ("torch", "cpu"): (1,) * 4}, noise=0.05)
    assert sweep_sentences(sweep).startswith("At 2 to 16 rows, none clearly beats another. Median")


def test_a_sweep_says_who_beats_whom_and_where_each_is_at_its_best():
    times = {"jax": (4, 2, 1, 0.5), "keras": (8, 3, 0.4, 1), "torch": (8, 8, 8, 4)}
    sweep = swept("batch_size", {(name, "cpu"): each for name, each in times.items()}, noise=0)
    assert sweep_sentences(sweep) == (
        "At batch 2, jax beats keras and torch. "
        "At batch 4, jax beats keras and torch, and keras beats torch. "
        "At batch 8, keras beats jax and torch, and jax beats torch. "
        "At batch 16, jax beats keras and torch, and keras beats torch. "
        "Crossover: keras overtakes jax between batch 4 and 8 and "
        "jax overtakes keras between batch 8 and 16. "
        "Median throughput is highest at batch 16 for jax and torch and at batch 8 for keras."
    )


def test_a_perfect_baseline_gives_no_absurd_percentage():
    entries = [(case(), {}), (case("sklearn", "linear"), {"rmse": 1e-13})]
    (found,) = concluded("baselines", entries)
    assert found.text.startswith("The network loses to linear in RMSE (over 1,000× as high) and")


@pytest.mark.parametrize(
    ("trial", "options", "text"),
    [
        (lambda s: {"train_queued_s": 0.4} if s % 2 else {}, {}, "2 of 5 trials had to wait"),
        ({"status": "unavailable"}, {}, "No network was trained"),
        ({}, {"jobs": 2}, "2 at a time"),
        (lambda s: {} if s else None, {}, "lacks 1 of its 5 trials"),
        (lambda s: {"machine": "ab"[s % 2]}, {}, "unlike machines (a and b)"),
    ],
)
def test_each_reason_for_doubt_is_named(trial, options, text):
    (doubt,) = doubts(simulate([(case(), trial)], **options))
    assert text in doubt


def test_a_quiet_run_and_waiting_for_a_gpu_or_by_habit_raise_no_doubt():
    assert doubts(simulate([(case(), {"train_cpu_s": 0.6})])) == ()
    assert doubts(default_run()) == ()
    assert doubts(simulate([(case(device="cuda:0"), {"train_cpu_s": 0.1})])) == ()


@pytest.mark.parametrize(
    ("tuned_s", "text"),
    [
        (0.25, "The fastest way to train it is torch with the tuned loop, 4.0× sooner than"),
        (0.98, "No way to train it is clearly faster than torch's stock loop."),
    ],
)
def test_a_loop_is_advised_only_if_it_clearly_beats_stock(tuned_s, text):
    own = KINDS["torch"](code="net.py:build")
    entries = [
        (case(definition=own, loop=loop), {"train_s": seconds})
        for loop, seconds in (("stock", 1.0), ("tuned", tuned_s))
    ]
    (found,) = concluded("advice", entries, noise=0)
    assert found.text.startswith(text)
