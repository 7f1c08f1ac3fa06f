"""What the worker does with validation rows, and how it times predictions."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from support.faulty import Steady
from threadpoolctl import threadpool_limits

import bench
from backends import clock
from backends.inference import BATCH_ROWS
from backends.messages import Train
from backends.models import Estimator, Network
from backends.setting import setting_of
from backends.sklearn.adapter import SklearnRegressor
from backends.trial import SetUp, measure, set_up

X = np.random.RandomState(0).rand(60, 2)
OFFSETS = (5, 3, 4, 2, 2, 6, 7, 1, 8, 9)


class Scripted(Steady):
    """After each epoch it misses every row by that epoch's offset."""

    def fit(self, x, y, orders, on_epoch):
        for self.offset, _ in zip(OFFSETS, orders, strict=False):
            on_epoch(1.0)

    def predict(self, x):
        return x[:, 0] + self.offset


class Slow(Scripted):
    def fit(self, x, y, orders, on_epoch):
        time.sleep(0.01)
        super().fit(x, y, orders, on_epoch)


def trainings(model, adapter=Scripted, x=X, n_train=40, repeats=1, **options):
    rows = {"x_fit": x, "y_fit": x[:, 0].copy(), "n_train": n_train, "x_test": X[:7]}
    request = Train(case=0, model=model, seed=0, **rows, **options)
    setting = setting_of(request, "tuned", "cpu", 1)
    first = set_up(setting, adapter)
    every = [first, *[SetUp(first.regressor, {})] * (repeats - 1)]
    return [measure(setting, ready, lambda pause: None) for ready in every]


def network(patience):
    return Network(hidden=(2,), epochs=10, early_stopping=patience)


@pytest.mark.parametrize(
    ("patience", "n_train", "epochs", "best", "offset"),
    [
        (0, 40, 10, None, 9),
        (1, 40, 3, 2, 3),
        (3, 40, 7, 4, 2),  # a tie is no improvement
        (4, 40, 10, 8, 1),  # it ran out of epochs, and still keeps the best
        (1, 60, 10, None, 9),  # no validation rows
    ],
)
def test_the_test_rows_are_predicted_at_the_best_epoch(patience, n_train, epochs, best, offset):
    for trained in trainings(network(patience), n_train=n_train, repeats=2):
        metrics = trained.metrics
        assert (metrics["epochs_trained"], metrics.get("best_epoch")) == (epochs, best)
        assert metrics["rows_trained"] == n_train * epochs
        np.testing.assert_allclose(trained.predicted, X[:7, 0] + offset)
        if n_train < 60:
            assert metrics["validation_error"] == pytest.approx(offset / X[40:, 0].std())


def test_a_gate_can_cut_short_and_profile_a_training_that_stops_early():
    (part,) = trainings(network(3), stop_after=2)
    assert (len(part.epoch_s), part.predicted) == (2, None)
    (profiled,) = trainings(network(3), Slow, profile=True)
    assert len(profiled.epoch_s) == 7
    assert profiled.profile["fit (test_early_stopping.py)"] > 0


def test_validation_rows_that_are_all_alike_give_no_relative_error():
    (trained,) = trainings(network(3), x=np.full((60, 2), 0.1))
    assert (trained.validation_errors, trained.metrics["best_epoch"]) == ((), 4)
    assert "validation_error" not in trained.metrics


class Validating:
    def fit(self, X, y, X_val=None, y_val=None):
        self.told = 0 if y_val is None else y_val.sum()
        if y_val is not None:
            y_val *= 2

    def predict(self, X):
        return np.full(len(X), self.told)


@pytest.mark.parametrize("n_train", [40, 60])
def test_an_estimator_whose_fit_names_the_validation_rows_gets_them(monkeypatch, n_train):
    monkeypatch.setattr("backends.code.load", lambda code: Validating)
    (trained,) = trainings(Estimator(code="a.b"), SklearnRegressor, n_train=n_train)
    told, y = X[n_train:, 0].sum(), X[n_train:, 0]
    assert (trained.n_train, trained.predicted[0]) == (n_train, told)
    if len(y):  # against the targets as they were before it changed them
        error = np.sqrt(np.mean((y - told) ** 2)) / y.std()
        assert trained.metrics["validation_error"] == pytest.approx(error)


@pytest.mark.parametrize(
    ("n_rows", "patience", "stops"),
    [(200, None, False), (200, 2, True), (10_001, None, True), (10_001, 0, False)],
)
@threadpool_limits.wrap(1)  # OpenMP's threads spin while other tests have the cores
def test_boosting_gives_up_the_validation_rows_only_to_stop_on_them(n_rows, patience, stops):
    x, n_train = np.random.RandomState(1).rand(n_rows, 2), int(0.8 * n_rows)
    params = {"max_iter": 20, "learning_rate": 0.9}
    code = "sklearn.ensemble.HistGradientBoostingRegressor"
    model = Estimator(code=code, params=params, early_stopping=patience)
    (trained,) = trainings(model, SklearnRegressor, x, n_train)
    plain = HistGradientBoostingRegressor(
        **params, early_stopping=stops, n_iter_no_change=patience or 10, random_state=0
    )
    fitted, held_out = np.split(x, [n_train if stops else n_rows])
    rows = {"X_val": held_out, "y_val": held_out[:, 0]} if stops else {}
    assert trained.n_train == len(fitted)
    np.testing.assert_array_equal(
        trained.predicted, plain.fit(fitted, fitted[:, 0], **rows).predict(X[:7])
    )


def test_the_usual_and_the_native_call_are_timed_apart(monkeypatch):
    now = SimpleNamespace(s=0.0, calls=0)
    monkeypatch.setattr(clock, "read", lambda **_: clock.Reading(now.s, now.s, now.s, 0.0, 0))
    monkeypatch.setattr(clock, "time", SimpleNamespace(perf_counter=lambda: now.s))

    class TwoWays(Scripted):
        def prediction_calls(self, x):
            def wrapper():
                now.s += 1

            def own():
                now.calls += 1
                now.s += len(x) * (0.005 if now.calls % 40 else 0.5)

            return {"wrapper": wrapper, "own": own}

    first, second = trainings(network(0), TwoWays, repeats=2)
    expected = {
        "predict_rows": BATCH_ROWS,
        "predict_s": BATCH_ROWS * 0.005,
        "predict_latency_s": 0.005,
        "predict_latency_p99_s": 0.5,
        "predict_usual_latency_s": 1,
    }
    assert first.calls == ("wrapper", "own")
    assert {name: first.metrics[name] for name in expected} == pytest.approx(expected)
    assert "predict_latency_p99_s" not in second.metrics


@pytest.mark.frameworks
@pytest.mark.slow
def test_a_stopped_network_equals_one_trained_for_its_best_epoch_alone(tmp_path):
    options = {"dataset": "bike", "model": "own", "loop": "stock,tuned", "backend": "keras,torch"}
    options |= {"batch_size": 200, "results": tmp_path, "progress": False}
    stopped = bench.run(**options, early_stopping=1, repeats=2).trials()
    stopped = stopped[stopped.seed == 1]  # whose regressors have been stopped before
    assert (stopped.epochs_trained == stopped.best_epoch + 1).all()
    for epochs, same in stopped.groupby("best_epoch"):
        options |= {name: [*same[name].unique()] for name in ("backend", "loop")}
        fixed = bench.run(**options, epochs=int(epochs), seed=1, repeats=1).trials()
        both = same.merge(fixed, on=["backend", "loop"])
        assert list(both.rmse_x) == pytest.approx(list(both.rmse_y), rel=1e-5)
