from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from support.gate import row_of, run, verdicts
from support.runs import case, machine, simulate

from bench.gate.confirm import judge_run
from bench.store.outcome import Outcome
from bench.study.limits import Limit


class Ci:
    """A results folder that simulated checks add to."""

    def __init__(self):
        self.runs, self.asked, self.count = [], [], 0

    def make(self, item=None, **fields):
        self.count += 1
        return run(self.count, item, **fields)

    def check(self, item=None, *, again=None, options=None, **fields):
        def measure_again(cases):
            self.asked.append(list(cases))
            return self.make(list(cases), **(fields if again is None else again))

        new = self.make(item, **fields)
        judgement, outcome = judge_run(new, self.runs, measure_again, **options or {})
        self.runs.append(replace(new, records=(*new.records, outcome)))
        return judgement


@pytest.fixture
def ci():
    return Ci()


def test_the_first_run_passes_even_strictly_and_says_that_it_starts_the_history(ci):
    judgement = ci.check(options={"strict": True})
    assert not judgement.finding and "no history" in judgement.notes[0]


def test_a_slowdown_fails_only_when_fresh_measurements_agree(ci):
    ci.check()
    assert not ci.check(train_s=1.5, again={}).finding
    assert 1 <= len(ci.asked) <= 4
    judgement = ci.check(train_s=1.5)
    assert judgement.finding and "measured 3 times" in row_of(judgement, "train_s").reason


def test_only_the_suspect_is_measured_again(ci):
    ci.check([case(), case("keras")])
    limits = (Limit(backend="keras", max={"train_s": 0.5}),)
    assert ci.check([case(), case("keras")], header={"limits": limits}).finding
    assert ci.asked == [[case("keras")]] * 2


def test_failed_runs_never_become_the_baseline_until_one_is_accepted(ci):
    ci.check()
    assert all(ci.check(train_s=1.5).finding for _ in range(7))
    assert not ci.check(train_s=1.5, options={"accept": True}).finding
    assert verdicts(ci.check(train_s=1.5))["train_s"] == "same"
    assert verdicts(ci.check())["train_s"] == "better"


def test_slow_creep_adds_up(ci):
    found = [ci.check(train_s=1.02**n).finding for n in range(14)]
    assert not any(found[:5]) and found[-1]


def test_plain_runs_start_a_history_but_neither_they_nor_stopped_checks_add_to_one(ci):
    ci.runs.append(ci.make())
    assert ci.check(train_s=1.5).finding
    for _ in range(3):
        stopped = ci.make(train_s=1.5)
        ci.runs.append(replace(stopped, records=(*stopped.records, Outcome(result="pending"))))
        ci.runs.append(ci.make(train_s=1.5))
    assert ci.check(train_s=1.5).finding


def test_an_unproved_slowdown_passes_but_does_not_join_the_baseline(ci):
    ci.check()
    assert not ci.check(train_s=2.0, train_cpu_s=1.0, calibration_s=0.02).finding
    assert ci.runs[-1].outcome == Outcome(result="passed", barred=(0,))


@pytest.mark.parametrize("header", [{"machine": machine("other")}, {"jobs": 2}])
def test_other_machines_and_parallel_runs_are_not_history(ci, header):
    ci.runs.append(ci.make(header=header))
    assert ci.check(train_s=3.0).rows == ()


def test_fewer_epochs_keep_failing_on_accuracy_until_accepted(ci):
    ci.check()
    for _ in range(2):
        judgement = ci.check(case(epochs=1), train_s=0.1, rmse=140.0)
        assert (verdicts(judgement)["rmse"], verdicts(judgement)["train_s"]) == (
            "worse",
            "inconclusive",
        )
    ci.check(case(epochs=1), train_s=0.1, rmse=140.0, options={"accept": True})
    for fields in ({"item": case(epochs=1), "train_s": 0.1, "rmse": 140.0}, {}):
        assert ci.check(**fields).verdict == "same"


def test_harmless_new_settings_are_reported_once_and_then_have_their_own_history(ci):
    ci.check()
    judgement = ci.check(case(epochs=20), train_s=2.0)
    assert (judgement.verdict, judgement.finding) == ("inconclusive", False)
    assert ci.check(case(epochs=20), train_s=3.0).finding


def test_accepting_mends_neither_a_failure_nor_a_budget(ci):
    accept = {"accept": True}
    assert ci.check(status="failed", reason="boom").finding
    assert ci.check(status="failed", reason="boom", options=accept).finding
    assert ci.check(header={"limits": (Limit(max={"rmse": 1}),)}, options=accept).finding


def test_a_default_backend_may_be_unavailable_unless_it_used_to_run(ci):
    gone = {"status": "unavailable", "reason": "no wheel"}
    assert not ci.check(**gone, options={"named": False}).finding
    assert ci.check(**gone, options={"named": True}).finding
    ci.check()
    assert ci.check(**gone, options={"named": False}).finding
    assert not ci.check(**gone, options={"named": False, "accept": True}).finding
    assert not ci.check(**gone, options={"named": False}).finding


def test_a_vanished_case_is_reported_until_a_run_passes_without_it(ci):
    ci.check([case(), case("keras")])
    for _ in range(2):
        assert ci.check(options={"strict": True}).finding
    assert row_of(ci.check(), "status").backend == "keras"
    assert "status" not in verdicts(ci.check())


def test_a_crash_while_confirming_is_a_failure(ci):
    ci.check()
    judgement = ci.check(train_s=1.5, again={"status": "failed", "reason": "boom"})
    assert judgement.finding and "boom" in row_of(judgement, "status").reason


def beside_a_neighbour(number, work, sensitivity):
    """Trials on a core that is up to 1.6 times slower at random, with noise of their own."""
    draw = np.random.default_rng(number)
    spell = draw.uniform(0, 0.3)

    def trial(seed):
        slow = np.exp(spell + draw.uniform(0, 0.2))
        train_s = float(work * slow**sensitivity * draw.lognormal(0, 0.06))
        kernel = dict.fromkeys(("calibration_s", "calibration_cpu_s"), float(0.01 * slow))
        return {"train_s": train_s, "train_cpu_s": train_s, "rmse": 100.0, **kernel}

    return simulate([(case(), trial)], rng=number, noise=0)


@pytest.mark.parametrize("sensitivity", [0.4, 1.0])
def test_a_noisy_core_hides_no_slowdown_and_fakes_none(sensitivity):
    numbers = count()

    def fails(work):
        def measure(cases=None):
            return beside_a_neighbour(next(numbers), work, sensitivity)

        earlier = [beside_a_neighbour(next(numbers), 1.0, sensitivity) for _ in range(5)]
        return judge_run(measure(), earlier, measure)[0].finding

    assert not any(fails(1.0) for _ in range(40))
    assert sum(fails(1.2) for _ in range(40)) >= 36
