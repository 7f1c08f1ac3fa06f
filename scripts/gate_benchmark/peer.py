"""The same training as a pytest-benchmark test. `live` runs it in PyTorch's environment."""

import numpy as np
from subject import Subject

from backends.models import Network
from backends.protocol import Task
from backends.trial import Start, set_up


def test_training(benchmark):
    x, y, epochs = np.load("training.npz").values()
    network = Network(hidden=(100, 100, 100), batch_size=50, epochs=int(epochs))
    task = Task(model=network, n_rows=x.shape[0], n_features=x.shape[1])
    start = Start.seeded(task, 0)
    regressor, _ = set_up(Subject, task, start, x, y)

    def train():
        start.apply(regressor)
        regressor.fit(x, y, start.orders, lambda loss: None)

    benchmark(train)
