import numpy as np
import pytest
from support.gate import run, with_packages
from support.runs import case, machine

from bench.analysis.history import timelines
from bench.stats.steps import steps


def training(runs):
    return [timeline for timeline in timelines(runs) if timeline.metric == "train_s"]


def test_a_change_point_names_what_changed_there():
    old = [run(n, case("jax==0.4"), header={"commit": "aaa"}) for n in range(4)]
    new = [run(n, case("jax==0.5"), header={"commit": "bbb"}, train_s=1.3) for n in range(4, 8)]
    (timeline,) = training([*(with_packages(r, numpy="2.1.0") for r in new), *old])
    (change,) = timeline.changes
    assert (change.index, change.run, change.ratio) == (4, "run-4", pytest.approx(1.3, rel=0.02))
    assert change.changed == (
        "backend jax==0.4 → jax==0.5",
        "numpy 2.0.0 → 2.1.0",
        "commit aaa → bbb",
    )


def test_unlike_runs_never_share_a_timeline():
    runs = [
        run(0),
        run(1, header={"machine": machine("other")}),
        run(2, header={"jobs": 2}),
        run(3, case(epochs=3)),
        run(4, case(checksum="other")),
        run(5, [case("torch==1"), case("torch==2")]),
    ]
    assert [len(timeline.points) for timeline in training(runs)] == [1] * 7


@pytest.mark.parametrize("seed", range(5))
def test_steps_are_found_among_noise_and_busy_hours(seed):
    draw = np.random.default_rng(seed)
    values = draw.lognormal(0, 0.03, 300)
    values[[20, 70, 71, 250, 299]] *= 1.6
    assert steps(values, 0.1, 0, 0.025) == []
    values[100:200] *= 1.25
    assert steps(values, 0.1, 0, 0.025) == [100, 200]
    assert steps(values, 0.1, 1.0, 0.025) == []


def test_two_runs_at_a_new_level_are_enough_when_they_are_the_latest():
    assert steps(np.array([1, 1.01, 0.99, 1, 1.5, 1.51]), 0.1, 0, 0.025) == [4]
