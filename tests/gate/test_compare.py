from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.gate import row_of, run, verdicts
from support.runs import case, machine, simulate

from bench.core.errors import BenchError
from bench.core.limits import Limit
from bench.gate.compare import compare_runs

TIMES = ("train_s", "predict_rows_per_s", "predict_latency_s", "peak_rss_mb")


def test_unchanged_code_is_the_same_in_every_metric():
    judgement = compare_runs(run(0), run(1))
    assert verdicts(judgement) == dict.fromkeys((*TIMES, "rmse", "mae"), "same")
    assert not judgement.finding


@pytest.mark.parametrize(
    ("change", "metric", "ratio"),
    [
        ({"train_s": 1.3}, "train_s", 1.3),
        ({"predict_s": 2e-3}, "predict_rows_per_s", 0.5),
        ({"predict_latency_s": 2e-4}, "predict_latency_s", 2),
        ({"peak_rss_mb": 360.0}, "peak_rss_mb", 1.2),
    ],
)
def test_a_loss_is_worse_in_its_own_metric_and_better_the_other_way(change, metric, ratio):
    judgement = compare_runs(run(0), run(1, **change))
    (row,) = (row for row in judgement.rows if row.verdict != "same")
    assert (row.metric, row.verdict, judgement.finding) == (metric, "worse", True)
    assert row.low < row.ratio == pytest.approx(ratio, rel=0.03) and row.ratio < row.high
    assert verdicts(compare_runs(run(1, **change), run(0)))[metric] == "better"


def test_waiting_for_a_core_is_no_loss_but_leaves_only_a_gross_one_provable():
    def busy(work_s):
        return run(1, train_s=3 * work_s, train_queued_s=2 * work_s)

    judgement = compare_runs(run(0), busy(1.0))
    assert row_of(judgement, "train_s").ratio == pytest.approx(1, abs=0.03)
    assert (verdicts(judgement)["train_s"], judgement.finding) == ("inconclusive", False)
    assert replace(judgement, strict=True).finding
    assert compare_runs(run(0), busy(2.0)).finding
    assert verdicts(compare_runs(busy(1.0), run(0, train_s=2.0)))["train_s"] == "worse"


def test_a_wide_interval_is_never_the_same():
    scattered = simulate([(case(), lambda seed: {"train_s": 3.0 ** (seed - 2)})])
    row = row_of(compare_runs(run(0), scattered), "train_s")
    assert (row.ratio, row.verdict) == (pytest.approx(1, abs=0.03), "inconclusive")


def test_recorded_runs_of_unchanged_code_on_a_noisy_machine_raise_under_one_alarm_in_100():
    trace = pd.read_csv(Path(__file__).with_name("timings.csv"))
    alone = trace[trace.phase == "block"].assign(
        train_s=trace.wall_s, train_queued_s=(trace.wall_s - trace.cpu_s).clip(lower=0)
    )
    trials = alone[["train_s", "train_queued_s"]].to_dict("records")
    runs = [
        simulate([(case(epochs=1), trials[start:].__getitem__)], noise=0)
        for start in range(0, len(trials), 5)
    ]
    pairs = np.random.default_rng(0).integers(len(runs), size=(1000, 2))
    assert sum(compare_runs(runs[a], runs[b]).finding for a, b in pairs) < 10


def test_a_case_that_crashes_on_both_sides_or_is_new_is_a_finding():
    crashed = {"status": "failed", "reason": "boom"}
    both = compare_runs(run(0, **crashed), run(1, **crashed))
    assert (both.verdict, both.finding) == ("broken", True)
    assert compare_runs(run(0), simulate([(case(), {}), (case("keras"), crashed)])).finding


def test_a_default_backend_may_be_unavailable_unless_it_ran_before_or_nothing_did():
    gone = {"status": "unavailable", "reason": "no wheel"}
    partly = simulate([(case(), {}), (case("mxnet"), gone)])
    assert not compare_runs(partly, partly).finding
    assert compare_runs(simulate([(case(), {}), (case("mxnet"), {})]), partly).finding
    assert compare_runs(run(0, **gone), run(1, **gone)).finding


def test_microseconds_and_a_few_megabytes_are_below_notice():
    base = run(0, train_s=3e-4, predict_latency_s=1e-5, peak_rss_mb=40.0)
    new = run(1, train_s=6e-4, predict_latency_s=2e-5, peak_rss_mb=50.0)
    assert set(verdicts(compare_runs(base, new)).values()) == {"same"}


@pytest.mark.parametrize(
    ("item", "header", "told"),
    [
        (case(), {"machine": machine("other")}, "machine box → other"),
        (case(), {"jobs": 2}, "jobs 1 → 2"),
        (case(epochs=1), {}, "epochs 10 → 1"),
        (case(threads=2), {}, "threads 1 → 2"),
    ],
)
def test_unlike_times_are_shown_but_only_accuracy_is_judged(item, header, told):
    judgement = compare_runs(run(0), run(1, item, header=header, train_s=3.0, rmse=130.0))
    assert verdicts(judgement) == dict.fromkeys(TIMES, "inconclusive") | {
        "rmse": "worse",
        "mae": "worse",
    }
    row = row_of(judgement, "train_s")
    assert row.ratio == pytest.approx(3, rel=0.03)
    assert told in row.reason and told in judgement.changed


def test_nothing_is_judged_across_different_data():
    judgement = compare_runs(run(0), run(1, case(checksum="other"), train_s=3.0, rmse=200.0))
    assert set(verdicts(judgement).values()) == {"inconclusive"}


def test_errors_on_other_seeds_are_not_judged():
    row = row_of(compare_runs(run(0), run(1, seeds=range(5, 10))), "rmse")
    assert (row.verdict, row.reason) == ("inconclusive", "not judged: no seed in common")


def test_the_rounding_of_an_exact_fit_is_not_a_loss():
    assert not compare_runs(run(0, rmse=1e-15, r2=1.0), run(1, rmse=4e-15, r2=1.0)).finding


def test_scattered_errors_in_many_cases_rarely_raise_an_alarm():
    def scattered(number):
        draw = np.random.default_rng(number)
        entries = [
            (case(model=f"net{i}"), lambda seed: {"rmse": 100 * draw.lognormal(0, 0.03)})
            for i in range(8)
        ]
        return simulate(entries, rng=number)

    assert sum(compare_runs(scattered(n), scattered(n + 100)).finding for n in range(60)) <= 1


def test_a_version_is_a_change_where_that_is_unambiguous():
    judgement = compare_runs(run(0, case("jax==0.4")), run(1, case("jax==0.5"), train_s=2.0))
    assert judgement.finding and "backend jax==0.4 → jax==0.5" in judgement.changed
    several = run(1, [case("jax==0.5"), case("jax==0.6"), case("torch")])
    judgement = compare_runs(run(0, [case("jax==0.4"), case("torch")]), several)
    assert {row.backend for row in judgement.rows if row.ratio} == {"torch"}
    assert len(judgement.added) == 2


def test_a_failure_is_worse_and_a_vanished_case_is_reported():
    failed = compare_runs(run(0), run(1, status="diverged", reason="the loss became nan"))
    assert failed.finding and "nan" in row_of(failed, "status").reason
    fewer = compare_runs(run(0, [case(), case("keras")]), run(1))
    row = row_of(fewer, "status")
    assert (row.backend, row.verdict, fewer.finding) == ("keras", "inconclusive", False)


def test_runs_with_no_case_in_common_are_refused():
    with pytest.raises(BenchError, match="no case in common"):
        compare_runs(run(0), run(1, case("keras")))


def test_more_cases_in_a_process_may_explain_its_memory():
    new = run(1, [case(dataset="spend"), case()], peak_rss_mb=500.0)
    assert verdicts(compare_runs(run(0), new))["peak_rss_mb"] == "inconclusive"


def test_the_last_threshold_that_matches_a_case_holds():
    cases = [case("torch==2"), case("keras")]
    limits = [Limit(threshold={"train_s": 0.2}), Limit(backend="torch", threshold={"train_s": 0.6})]
    judgement = compare_runs(run(0, cases), run(1, cases, train_s=1.4), limits)
    assert [row.verdict for row in judgement.rows if row.metric == "train_s"] == ["same", "worse"]


def test_budgets_stored_with_a_run_hold_without_any_change():
    limits = (
        Limit(max={"rmse": 105, "train_s": 2}, min={"train_rows_per_s": 1e6}),
        Limit(dataset="bkie", max={"rmse": 1}),
    )
    judgement = compare_runs(run(0), run(1, header={"limits": limits}))
    assert [row.metric for row in judgement.rows if row.over_budget] == ["rmse", "train_rows_per_s"]
    assert judgement.finding
    assert judgement.notes == ('The limit for dataset = "bkie" matches no case.',)
