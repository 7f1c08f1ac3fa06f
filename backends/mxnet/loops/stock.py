"""The crash course's loop: Gluon's `DataLoader` and `Trainer`."""

from collections.abc import Iterator
from typing import Any

from mxnet import autograd, gluon

from backends.models import BETA_1, BETA_2, Network
from backends.protocol import Array, Orders, Task


def _loss(network: Network) -> Any:
    if network.loss == "absolute":
        return gluon.loss.L1Loss()
    return gluon.loss.L2Loss(weight=2 * network.loss_scale)  # it halves


class GluonLoop:
    def __init__(self, model: Any, task: Task[Network], context: Any) -> None:
        self.forward, self._task, self._context = model, task, context
        self.weights = [parameter.data() for parameter in model.collect_params().values()]

    def reset(self) -> None:
        network = self._task.model
        settings = {"learning_rate": network.learning_rate, "wd": network.weight_decay}
        if network.optimizer == "adam":
            settings |= {"beta1": BETA_1, "beta2": BETA_2, "epsilon": network.epsilon}
        else:
            settings |= {"momentum": network.momentum}
        self._trainer = gluon.Trainer(self.forward.collect_params(), network.optimizer, settings)

    def epochs(self, x: Array, y: Array, orders: Orders) -> Iterator[float]:
        network, loss_of = self._task.model, _loss(self._task.model)
        rows = gluon.data.ArrayDataset(x, y)
        loader = gluon.data.DataLoader(rows, network.batch_size, shuffle=self._task.shuffle)
        for _ in orders:
            total = 0.0
            for inputs, targets in loader:
                with autograd.record():
                    predicted = self.forward(inputs.as_in_context(self._context))
                    loss = loss_of(predicted, targets.as_in_context(self._context))
                loss.backward()
                self._trainer.step(len(inputs))
                total += loss.sum().asscalar()
            yield total / len(x)
