import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.runs import case, simulate

from bench.gate import live
from bench.gate.estimates import PROCESSES, interleaved
from bench.gate.sides import sides_of
from bench.study.limits import Limit


def trials(draw, work, sleep_s, busy):
    """100 trials by four processes with a bias each. A `busy` share has half of a core."""
    bias = np.tile(draw.lognormal(0, 0.008, PROCESSES), 25)
    shared = draw.random(100) < busy
    cpu = work * bias * draw.lognormal(0, 0.03, 100) * np.where(shared, 1.1, 1)
    wall = cpu * np.where(shared, draw.uniform(1.5, 2.2, 100), 1) + sleep_s
    latency = 6e-5 * np.tile(draw.lognormal(0, 0.04, PROCESSES), 25) * draw.lognormal(0, 0.1, 100)
    return [
        {"train_s": w, "train_cpu_s": c, "predict_latency_s": p}
        for w, c, p in zip(wall, cpu, latency, strict=True)
    ]


def compared(seed, work=1.0, sleep_s=0.0, busy=0.2, limits=(), **options):
    draw, taken = np.random.default_rng(seed), []
    both = trials(draw, 1.0, 0.0, busy), trials(draw, work, sleep_s, busy)

    def look():
        runs = (
            simulate([(case(epochs=1), side.__getitem__)], seeds=len(taken), noise=0)
            for side in both
        )
        return live.judge(*(sides_of(run)[0] for run in runs), limits, 1)

    rows = live.until_decided(lambda pair: not taken.append(pair), look, **options)
    return {row.metric: row for row in rows}


@pytest.mark.parametrize("busy", [0, 0.5, 1])
def test_unchanged_code_is_never_worse_whatever_the_load(busy):
    rows = [row for seed in range(40) for row in compared(seed, busy=busy).values()]
    assert not [row for row in rows if row.verdict == "worse"]


@pytest.mark.parametrize("change", [{"work": 1.1}, {"sleep_s": 0.1}, {"work": 1.1, "busy": 1}])
def test_ten_percent_is_found_as_work_or_as_a_sleep(change):
    rows = [compared(seed, **change)["train_s"] for seed in range(20)]
    assert {row.verdict for row in rows} == {"worse"}
    assert np.median([row.ratio for row in rows]) == pytest.approx(1.1, abs=0.02)


def test_more_work_is_a_gain_when_it_ends_a_longer_wait():
    assert compared(0, work=1.2, sleep_s=-0.5, busy=0)["train_s"].verdict == "better"


def test_a_clear_case_stops_at_the_first_look_that_the_repeats_allow():
    assert compared(0, work=2, busy=0)["rmse"].samples < 100
    assert compared(0, work=2, busy=0, least=50)["rmse"].samples >= 60


def test_running_out_of_time_leaves_a_close_call_inconclusive():
    row = compared(0, work=1.03, busy=1, out_of_time=lambda: True)["train_s"]
    assert (row.verdict, row.samples) == ("inconclusive", 12)


def test_a_study_can_allow_more():
    limits = [Limit(threshold={"train_s": 0.25})]
    assert compared(0, work=1.15, limits=limits)["train_s"].verdict == "same"


@settings(max_examples=30)
@given(st.integers(0, 1000), st.floats(0.1, 10))
def test_an_estimate_scales_with_its_side_and_inverts_with_their_order(seed, factor):
    base, new = np.random.default_rng(seed).lognormal(0, 0.2, (2, 20))
    plain, scaled = (interleaved(base, new * f, 0.01, 0.01) for f in (1, factor))
    assert (scaled.low, scaled.high) == pytest.approx((plain.low * factor, plain.high * factor))
    assert interleaved(new, base, 0.01, 0.01).low == pytest.approx(1 / plain.high)
