import pytest
from support.runs import case, simulate

from bench.analysis.summary import summarise
from bench.core.labels import labels


def rows(entries, **options):
    return summarise(simulate(entries, noise=0, **options))


def test_errors_are_means_and_times_are_medians():
    values = [1.0, 2.0, 9.0]
    (row,) = rows([(case(), lambda s: {"rmse": values[s], "train_s": values[s]})], seeds=3)
    assert (row.rmse, row.mse, row.train_s) == pytest.approx((4, 86 / 3, 2))
    assert (row.rmse_sd, row.train_s_q1, row.train_s_q3) == pytest.approx((19**0.5, 1.5, 5.5))
    assert (row.trials, row.parameters, row.version) == (3, 23_901, "1.0")


def test_a_network_fits_its_rows_every_epoch_and_a_baseline_once():
    network, linear = rows([(case(epochs=10), {}), (case("sklearn", "linear"), {})])
    assert (network.train_rows_per_s, linear.train_rows_per_s) == (4670, 584)


@pytest.mark.parametrize(
    ("n_test", "expected"), [(147, 1 - 0.25 * 146 / 111), (37, -8), (36, None)]
)
def test_adjusted_r2_needs_two_more_test_rows_than_features(n_test, expected):
    (row,) = rows([(case(), {"r2": 0.75, "n_test": n_test})])
    assert row.adjusted_r2 == pytest.approx(expected)


def test_speed_is_relative_only_to_the_same_work():
    found = rows(
        [
            (case("keras"), {"train_s": 2.0}),
            (case("torch"), {"train_s": 3.0}),
            (case("torch", loop="compiled"), {"train_s": 1.0}),
            (case("torch", batch_size=500), {"train_s": 0.5}),
            (case("sklearn", "linear"), {"train_s": 0.001}),
        ]
    )
    assert [row.relative_time for row in found] == [1, 1.5, None, None, None]


def test_one_diverged_seed_fails_the_row_and_the_survivors_give_no_figures():
    (row,) = rows([(case(), lambda s: {"status": "diverged", "reason": "nan"} if s == 3 else {})])
    assert (row.status, row.reason, row.trials, row.rmse) == ("diverged", "nan", 4, None)


def test_missing_trials_are_counted():
    begun, waiting = rows(
        [(case(), lambda s: {} if s < 2 else None), (case("jax"), lambda s: None)]
    )
    assert (begun.status, begun.trials, begun.missing_trials) == ("ok", 2, 3)
    assert (waiting.status, waiting.missing_trials) == ("pending", 5)


def test_unlike_machines_share_errors_and_never_times():
    def trial(seed):
        return {"machine": "ab"[seed % 2], "train_s": 1.0 + 9 * (seed % 2), "rmse": 1.0 + seed}

    found = rows([(case(), trial)], seeds=4)
    assert [(r.machine, r.train_s, r.rmse) for r in found] == [("a", 1, 2.5), ("b", 10, 2.5)]


@pytest.mark.parametrize(("rmse", "beats"), [(150.0, True), (199.5, False), (250.0, False)])
def test_a_model_must_be_better_than_mean_by_a_margin(rmse, beats):
    network, mean = rows([(case(), {"rmse": rmse}), (case("sklearn", "mean"), {"rmse": 200.0})])
    assert (network.beats_mean, mean.beats_mean) == (beats, None)


def test_without_mean_in_the_run_r2_decides():
    assert rows([(case(), {"r2": -0.2})])[0].beats_mean is False


def test_labels_add_only_the_settings_that_differ():
    cases = [case(batch_size=32), case(batch_size=1024), case("sklearn", "linear")]
    assert labels(cases) == [
        "bike, net, torch, tuned loop, batch 32",
        "bike, net, torch, tuned loop, batch 1,024",
        "bike, linear, sklearn",
    ]
