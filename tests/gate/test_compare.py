import numpy as np
import pytest
from support.gate import row_of, run, verdicts, with_packages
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
        ({"train_s": 1.3, "train_cpu_s": 1.0}, "train_s", 1.3),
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


def test_a_slower_hour_on_the_same_machine_is_no_regression():
    slow = run(1, train_s=1.4, calibration_s=0.014, calibration_cpu_s=0.014)
    assert verdicts(compare_runs(run(0), slow))["train_s"] == "same"


def test_a_slow_spell_that_the_kernel_underrates_is_not_worse():
    spell = {"train_s": 2.3, "calibration_s": 0.018, "calibration_cpu_s": 0.018}
    assert verdicts(compare_runs(run(0), run(1, **spell)))["train_s"] == "inconclusive"


def test_a_numpy_upgrade_cannot_hide_behind_the_kernel_that_it_also_slowed():
    slow = run(1, train_s=1.4, calibration_s=0.014, calibration_cpu_s=0.014)
    judgement = compare_runs(run(0), with_packages(slow, numpy="2.1.0"))
    assert verdicts(judgement)["train_s"] == "worse"
    assert judgement.changed == ("numpy 2.0.0 → 2.1.0",)


def test_waiting_on_a_busy_machine_is_inconclusive_unless_it_is_beyond_any_load():
    def busy(train_s):
        return run(1, train_s=train_s, train_cpu_s=1.0, calibration_s=0.02)

    judgement = compare_runs(run(0), busy(2.0))
    assert (verdicts(judgement)["train_s"], judgement.finding) == ("inconclusive", False)
    assert compare_runs(run(0), busy(2.0), strict=True).finding
    assert compare_runs(run(0), busy(20.0)).finding


def test_a_gpu_is_judged_on_wall_time():
    gpu = case(device="cuda:0")
    base = run(0, gpu, train_cpu_s=0.2)
    assert verdicts(compare_runs(base, run(1, gpu, train_cpu_s=0.9)))["train_s"] == "same"
    assert compare_runs(base, run(1, gpu, train_s=1.5, train_cpu_s=0.2)).finding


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


def test_a_case_that_waits_by_itself_is_judged_on_wall_time():
    def waiting(number, slower=1.0, **fields):
        waits = np.random.default_rng(number).uniform(0.25, 1.0, 5)
        entry = case(), lambda seed: {"train_s": slower + waits[seed], "train_cpu_s": 1.0, **fields}
        return simulate([entry], rng=number)

    def verdict(base, new):
        return verdicts(compare_runs(base, new))["train_s"]

    assert "worse" not in {verdict(waiting(n), waiting(n + 50)) for n in range(50)}
    assert verdict(waiting(0), waiting(1, 2.5)) == "worse"
    assert verdict(waiting(0), waiting(1, 2.5, calibration_s=0.02)) == "inconclusive"


def test_a_correction_alone_makes_nothing_worse():
    quick = dict.fromkeys(("calibration_s", "calibration_cpu_s"), 0.005)

    def spread(number, train_s, kernel):
        def trial(seed):
            slow = 1.5**seed
            return {
                k: v * slow
                for k, v in {"train_s": train_s, "train_cpu_s": train_s, **kernel}.items()
            }

        return simulate([(case(), trial)], rng=number, noise=0)

    base = spread(0, 1.0, dict.fromkeys(quick, 0.01))
    assert verdicts(compare_runs(base, spread(1, 0.95, quick)))["train_s"] == "inconclusive"
    assert verdicts(compare_runs(base, spread(1, 1.05, quick)))["train_s"] == "worse"
