"""Live measuring, on the fake executor. Its `torch` is the base, and its `jax` the new side."""

import sys

import numpy as np
import pytest
from support.fake import Fake
from support.gate import row_of, verdicts
from support.runs import case

from backends.messages import Failure
from bench.core.trial import Trial
from bench.gate import commands
from bench.gate.judge import Limits, judge_case
from bench.gate.request import Request
from bench.gate.samples import Samples
from bench.running.runner import Context

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="sides share a core only on Linux"),
]


@pytest.fixture
def one_lane(monkeypatch):
    """Which of two lanes gets the next pair depends on the machine."""
    monkeypatch.setattr("bench.gate.measure.usable_cores", lambda: [0])


def judged(answer, study=None, flags=None, **options):
    fake = Fake(answer)
    flags = {"dataset": "horsepower", "model": "own", **(flags or {})}
    request = Request(study=study, flags=flags, context=Context(open_executor=fake.open), **options)
    judgement = commands.ab(request, "torch", "jax", None)
    return judgement, [call for call in fake.calls if call.case.backend == "jax"], fake


def noisy(seed, work=1.0, blocked_s=0.0, bias=0.005, waiting=0.0):
    """As measured on one core: a pair differs by 1%, and a pair of processes by 0.7%."""

    processes = {}

    def answer(call):
        if call.process not in processes:
            draw = np.random.default_rng([seed, call.process])
            processes[call.process] = draw, draw.lognormal(0, bias)
        draw, own = processes[call.process]
        new = call.case.backend == "jax"
        cpu_s = 0.2 * own * draw.lognormal(0, 0.007) * (work if new else 1)
        return {"train_cpu_s": cpu_s, "train_s": cpu_s + blocked_s * new + waiting * draw.random()}

    return answer


def test_unchanged_code_is_the_same_and_never_worse():
    found = [judged(noisy(seed))[0] for seed in range(40)]
    assert [(j.verdict, j.finding) for j in found] == [("same", False)] * 40


@pytest.mark.parametrize("change", [{"work": 1.05}, {"blocked_s": 0.01}])
def test_five_percent_is_found_as_work_or_as_a_sleep(change):
    rows = [row_of(judged(noisy(seed, **change))[0], "train_s") for seed in range(20)]
    assert {row.verdict for row in rows} == {"worse"}
    assert [row.ratio for row in rows] == pytest.approx([1.05] * 20, abs=0.015)


def test_a_clear_case_takes_one_round_and_its_sides_share_a_core():
    _, calls, fake = judged(noisy(0, bias=0.001))
    assert sorted(call.request.seed for call in calls) == list(range(len(calls)))
    assert len({call.process for call in calls}) == 4
    assert all(call.request.shares_core for call in calls)
    cores = [executor.deployment.cores for executor in fake.executors]
    assert (len(cores), cores[::2], {len(own) for own in cores}) == (8, cores[1::2], {1})
    assert all(executor.closed for executor in fake.executors)


def test_a_suspect_is_cleared_by_exactly_one_round_of_fresh_processes():
    def one_slow_process(call):
        return {"epoch_s": [0.209 if call.process == 1 else 0.2]}

    judgement, _, fake = judged(one_slow_process)
    assert (judgement.verdict, len(fake.executors)) == ("same", 16)


def test_running_out_of_time_is_inconclusive_and_strictly_a_finding(one_lane):
    judgement, calls, _ = judged(noisy(0, bias=0.1), max_s=1e-9, strict=True)
    assert (verdicts(judgement)["train_s"], judgement.finding, len(calls)) == (
        "inconclusive",
        True,
        5,
    )


def test_the_repeats_are_a_least_number_of_pairs():
    assert 20 <= len(judged(noisy(0), flags={"repeats": 20})[1]) <= 24


@pytest.mark.parametrize(("work", "n_pairs"), [(1.0, 5), (1.1, 12), (0.9, 12)])
def test_only_a_case_that_is_cleared_ends_its_round_early(one_lane, work, n_pairs):
    judgement, _, _ = judged(lambda c: {"epoch_s": [work if c.case.backend == "jax" else 1.0]})
    assert row_of(judgement, "train_s").samples == n_pairs


def test_several_threads_take_turns_on_any_cores(monkeypatch):
    monkeypatch.setattr("bench.running.local.usable_cores", lambda: [0, 1])
    _, calls, fake = judged(noisy(0), flags={"threads": 2})
    assert not any(call.request.shares_core for call in calls)
    assert {executor.deployment.cores for executor in fake.executors} == {()}


def test_the_threshold_flag_holds_over_the_studys():
    study = {"limits": [{"threshold": {"train_s": 0.25}}]}
    assert judged(noisy(0, work=1.15), study)[0].verdict == "same"
    assert judged(noisy(0, work=1.15), study, threshold=0.1)[0].verdict == "worse"


def test_more_work_shows_through_erratic_waiting_but_not_where_it_ends_a_wait():
    rows = [row_of(judged(noisy(s, work=1.1, waiting=0.4))[0], "train_s") for s in range(10)]
    assert {row.verdict for row in rows} == {"worse"}
    assert judged(noisy(0, work=1.2, blocked_s=-0.1))[0].verdict == "better"


def test_erratic_waiting_leaves_unchanged_work_the_same_and_hides_no_long_sleep():
    found = [judged(noisy(seed, waiting=0.1))[0].verdict for seed in range(20)]
    assert found.count("same") >= 19
    slept = [judged(noisy(seed, waiting=0.1, blocked_s=0.15))[0].verdict for seed in range(10)]
    assert slept == ["worse"] * 10


def test_erratic_waiting_takes_only_a_small_share_of_the_risk():
    def trial(seed, waiting_s):
        times = {"train_cpu_s": 2.0, "train_s": 2.0 + waiting_s}
        return Trial(case=0, seed=seed, status="ok", machine="", metrics=times)

    def verdict(draw):
        base, new = ([trial(*each) for each in enumerate(draw.uniform(0, 2, 4))] for _ in range(2))
        known = {"seeds": range(4), "processes": range(4), "shared_core": True}
        samples = Samples(label="", case=case(), base=base, new=new, **known)
        return judge_case(samples, Limits((), fine=True))[0].verdict

    draw = np.random.default_rng(0)
    assert [verdict(draw) for _ in range(1000)].count("worse") <= 3


def test_more_cpu_time_is_no_loss_in_a_training_that_mostly_sleeps():
    def answer(call):
        cpu_s = 0.002 if call.case.backend == "jax" else 0.001
        return {"train_cpu_s": cpu_s, "train_s": 0.2 + cpu_s}

    assert judged(answer)[0].verdict == "same"


@pytest.mark.parametrize("seed", range(3))
def test_each_ratio_is_that_of_the_figures_beside_it(seed):
    timed = noisy(seed, work=1.1, waiting=0.1)
    draws = np.random.default_rng(seed).random((2, 1000))

    def answer(call):
        return timed(call) | {"error": draws[int(call.case.backend == "jax"), call.request.seed]}

    rows = judged(answer)[0].rows
    assert [row.new / row.base for row in rows] == pytest.approx([row.ratio for row in rows])


def test_a_loop_that_is_unavailable_on_both_sides_fails_nothing():
    refusal = Failure("unavailable", "it cannot be traced")
    flags = {"loop": "stock,tuned"}
    judgement = judged(lambda c: refusal if c.case.loop == "tuned" else {}, flags=flags)[0]
    assert (judgement.verdict, {row.loop for row in judgement.rows}) == ("same", {"stock"})


def test_a_slowdown_is_profiled_and_the_function_that_grew_is_named():
    judgement, calls, _ = judged(lambda c: {"epoch_s": [0.12 if c.case.backend == "jax" else 0.1]})
    assert [hotspot.function for hotspot in judgement.hotspots] == ["step (model.py)"]
    assert [call.request.profile for call in calls].count(True) == 1
    assert row_of(judgement, "train_s").samples == 12


def long(later=1.0, every=1.0):
    def answer(call):
        factors = [every] * 50 + [every * later] * 50 if call.case.backend == "jax" else [1] * 100
        return {"epoch_s": [0.1 * factor for factor in factors]}

    return answer


def test_a_long_training_is_timed_in_part_once_its_errors_are_settled(one_lane):
    judgement, calls, _ = judged(long(every=1.1))
    stops = [call.request.stop_after for call in calls if not call.request.profile]
    assert stops == [None] * 5 + [5] * 7
    assert row_of(judgement, "train_s").ratio == pytest.approx(1.1)


def test_every_seed_of_a_long_training_is_trained_whole_however_short_the_time():
    def answer(call):
        fifth = (call.case.backend, call.request.seed) == ("jax", 4)
        return Failure("diverged", "nan") if fifth else long()(call)

    assert verdicts(judged(answer, max_s=1e-9)[0]) == {"status": "worse"}


def test_a_part_does_not_stand_for_a_training_that_slows_down_later():
    judgement, calls, _ = judged(long(later=1.2))
    assert {call.request.stop_after for call in calls} == {None}
    assert row_of(judgement, "train_s").ratio == pytest.approx(1.1)


def test_a_budget_on_errors_gets_the_studys_own_seeds_however_long_they_take():
    judgement, calls, _ = judged(long(), {"limits": [{"max": {"rmse": 1}}]})
    assert {call.request.seed for call in calls if not call.request.stop_after} >= {0, 1, 2, 3, 4}
    assert row_of(judgement, "rmse").over_budget


@pytest.mark.parametrize(
    ("crashing", "verdict"),
    [({"jax"}, "worse"), ({"torch", "jax"}, "broken"), ({"torch"}, "inconclusive")],
)
def test_a_crash_is_never_a_pass_and_leaves_no_side_waiting(crashing, verdict):
    judgement, _, _ = judged(
        lambda c: Failure("failed", "boom") if c.case.backend in crashing else {}
    )
    assert verdicts(judgement) == {"status": verdict}
    assert "boom" in judgement.rows[0].reason


def test_a_long_training_is_measured_again_for_an_undecided_latency():
    def answer(call):
        disturbed = (call.case.backend, call.request.seed) == ("jax", 2)
        return long()(call) | {"predict_latency_s": 1.6e-3 if disturbed else 1e-3}

    assert judged(answer, flags={"repeats": 4})[0].verdict == "same"
