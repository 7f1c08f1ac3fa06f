import io
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support.faulty import Steady

from backends import clock, wire
from backends.models import Network
from backends.protocol import Task
from backends.seeding import batch_orders, initial_weights
from backends.trial import Start, measure, set_up


def test_the_clock_covers_training_and_pending_work_and_nothing_else(monkeypatch):
    now = SimpleNamespace(s=0.0)
    reading = SimpleNamespace(
        perf_counter=lambda: now.s, process_time=lambda: now.s, thread_time=lambda: now.s
    )
    monkeypatch.setattr(clock, "time", reading)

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

    def report(epoch):
        now.s += 10_000

    task = Task(model=Network(hidden=(2,), epochs=3), n_rows=30, n_features=2)
    x, y, start = np.ones((30, 2)), np.ones(30), Start.seeded(task, 0)
    data = {"x_train": x, "y_train": y, "x_validation": x, "y_validation": y, "x_test": x}
    regressor, setup_s = set_up(Costly, task, start, x, y)
    figures, _ = measure(regressor, task, start, data, report)
    assert (setup_s, figures["train_s"], figures["predict_s"]) == (100, 33, 1000)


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
    wire.send(pipe := io.BytesIO(), {"text": text}, {"a": array})
    sent = pipe.getvalue()
    message, received = wire.receive(io.BytesIO(sent))
    assert message == {"text": text}
    np.testing.assert_array_equal(received["a"], array, strict=True)
    with pytest.raises(EOFError):
        wire.receive(io.BytesIO(sent[: data.draw(st.integers(0, len(sent) - 1))]))
