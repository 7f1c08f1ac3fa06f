import io
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support.faulty import Steady

from backends import clock, wire
from backends.messages import Train
from backends.models import Estimator, Network
from backends.seeding import batch_orders, initial_weights
from backends.setting import setting_of
from backends.trial import measure, set_up


def test_the_clock_covers_training_and_pending_work_and_nothing_else(monkeypatch):
    now = SimpleNamespace(s=0.0)
    monkeypatch.setattr(clock, "read", lambda **_: clock.Reading(now.s, now.s, now.s, 0.0, 0))

    class Costly(Steady):
        pending = 0

        def reset(self, weights, seed):
            now.s += 100
            super().reset(weights, seed)

        def epoch(self):
            now.s += 1
            self.pending += 10

        def synchronize(self):
            now.s, self.pending = now.s + self.pending, 0

        def predict(self, x):
            now.s += 1000
            return super().predict(x)

    def report(pause):
        now.s += 10_000

    x, model = np.ones((30, 2)), Network(hidden=(2,), epochs=3)
    request = Train(case=0, model=model, seed=0, x_fit=x, y_fit=x[:, 0], n_train=25, x_test=x)
    setting = setting_of(request, "tuned", "cpu", 1)
    trained = measure(setting, set_up(setting, Costly), report)
    assert [trained.metrics[name] for name in ("setup_s", "train_s", "predict_s")] == [
        100 - 11,  # less its epoch of training
        33,
        1000,
    ]
    assert trained.epoch_s == (11, 11, 11)


@pytest.mark.parametrize(
    ("reading", "alone_s"),
    [
        ((4.0, 1.0, 1.0, 3.0, 0), 1.0),  # it only waited for the core
        ((4.0, 1.0, 1.0, 2.5, 0), 1.0),  # and the host took the core away, which no counter shows
        ((4.0, 1.0, 1.0, 2.5, 1), 1.5),  # it slept too
        ((4.0, 1.0, 0.1, 0.2, 9), 1.0),  # it slept while another thread worked, or waited
    ],
)
def test_time_alone_is_work_and_being_blocked(monkeypatch, reading, alone_s):
    readings = iter([clock.Reading(0, 0, 0, 0, 0), clock.Reading(*reading)])
    monkeypatch.setattr(clock, "read", lambda **_: next(readings))
    watch = clock.Clock(alone=True)
    watch.start()
    watch.stop()
    assert watch.elapsed_s == alone_s


def test_batch_orders_are_drawn_one_epoch_at_a_time_and_still_act_as_an_array():
    random = np.random.RandomState([7, 2])
    expected = np.array([random.permutation(9) for _ in range(5)])
    orders = batch_orders(5, 9, 7)
    for index in (3, -1, 0, slice(1, 4), (2, slice(3))):
        np.testing.assert_array_equal(orders[index], expected[index])
    np.testing.assert_array_equal(orders.reshape(-1), expected.reshape(-1))
    tracemalloc.start()
    assert sum(len(order) for order in batch_orders(200, 20_000, 0)) == 4_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@given(st.integers(1, 4), st.integers(1, 50), st.integers(0, 2**31))
def test_every_row_is_used_in_every_epoch(epochs, n_rows, seed):
    assert (np.sort(batch_orders(epochs, n_rows, seed)) == np.arange(n_rows)).all()


@pytest.mark.parametrize(("init", "bound"), [("glorot", 0.1), ("he", 0.2), ("uniform", 0.3)])
def test_initial_weights_fill_their_range(init, bound):
    kernel, bias, *_ = initial_weights(Network(hidden=(450,), init=init, init_scale=0.3), 150, 0)
    assert (kernel.min(), kernel.max()) == pytest.approx((-bound, bound), rel=1e-3)
    assert not bias.any()


@given(arrays(st.sampled_from(["f4", "f8", "i4"]), array_shapes(min_side=0)), st.text(), st.data())
def test_a_message_arrives_whole_or_not_at_all(array, text, data):
    model = Estimator(code=text, params={"sizes": [1, 2]})
    request = Train(case=0, model=model, seed=0, x_fit=array, y_fit=array, n_train=0, x_test=array)
    wire.send(pipe := io.BytesIO(), request)
    sent = pipe.getvalue()
    received = wire.receive(io.BytesIO(sent))
    assert received.model == model
    np.testing.assert_array_equal(received.x_test, array, strict=True)
    with pytest.raises(EOFError):
        wire.receive(io.BytesIO(sent[: data.draw(st.integers(0, len(sent) - 1))]))


@pytest.mark.parametrize(("call_s", "n_calls"), [(1e-6, 3001), (1e-4, 31), (1.0, 3)])
def test_timing_a_call_takes_a_bounded_number_of_them(call_s, n_calls):
    calls = []

    class Counting:
        def start(self):
            self.began = len(calls)

        def stop(self):
            self.elapsed_s = (len(calls) - self.began) * call_s

    assert clock.typical_s(lambda: calls.append(0), Counting, shared=False) == pytest.approx(call_s)
    assert len(calls) == pytest.approx(n_calls, abs=6)


def test_on_a_shared_core_neither_a_slow_spell_nor_one_low_reading_sets_a_calls_time():
    readings = iter([1e-3, 1e-4, *[1e-3] * 4, *[2e-3] * 14])

    class Scripted(clock.Clock):
        elapsed_s = property(lambda self: next(readings))

    assert clock.typical_s(lambda: None, Scripted, shared=True) == 1e-3
