"""Bound executors on one flat buffer, and one update per step."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import mxnet as mx
from mxnet import gluon, nd

from backends.dropout import TABLE_ROWS, mask_table
from backends.flat import unflatten
from backends.models import BETA_1, BETA_2, Network
from backends.protocol import Array, Orders, Task

_STEPS_PER_CHUNK = 64
_WORTH_ONEDNN = 50_000  # multiplications; a smaller layer is quicker in plain operators


class ExecutorLoop:
    def __init__(self, model: Any, task: Task[Network], context: Any) -> None:
        self._network, self._context, self._n_features = task.model, context, task.n_features
        self._model, parameters = model, model.collect_params()
        shapes = [parameter.shape for parameter in parameters.values()]
        size = task.model.parameters(task.n_features)
        self._flat, self._gradient, *self._moments = (nd.zeros(size, context) for _ in range(4))
        self.weights = unflatten(self._flat, shapes)
        self._arguments = dict(zip(parameters, self.weights, strict=True))
        self._gradients = dict(zip(parameters, unflatten(self._gradient, shapes), strict=True))
        self._total = self._gradients["factor"] = nd.zeros(1, context)
        if task.model.dropout:
            self._arguments["masks"] = nd.array(mask_table(task.model.dropout), context)
        self._predictors: dict[int, Any] = {}
        self._chunks: dict[int, tuple[Any, Any, list[Any]]] = {}

    def reset(self) -> None:
        self._count = 0
        for moment in self._moments:
            moment[:] = 0

    def forward(self, x: Any) -> Any:
        if (n_rows := x.shape[0]) not in self._predictors:
            arguments = {**self._arguments, "x": nd.zeros_like(x)}
            self._predictors[n_rows] = self._symbol(n_rows, False).bind(self._context, arguments)
        # Outside training, oneDNN may rearrange weights in place, and these share one buffer.
        return self._predictors[n_rows].forward(is_train=True, x=x)[0]

    def _symbol(self, n_rows: int, dropout: bool) -> Any:
        x, table, widths = mx.sym.var("x"), mx.sym.var("masks"), iter(self._network.hidden)
        for layer in self._model:
            if isinstance(layer, gluon.nn.Dropout):
                if not dropout:
                    continue
                units = next(widths)
                picks = mx.sym.random.randint(0, TABLE_ROWS, (n_rows, -(-units // 8)))
                mask = mx.sym.take(table, picks).reshape((n_rows, -1))
                x = x * (mask.slice_axis(1, 0, units) if units % 8 else mask)
            elif n_rows * math.prod(layer.weight.shape) < _WORTH_ONEDNN:
                x = mx.sym.dot(x, layer.weight.var(), transpose_b=True)
                x = mx.sym.broadcast_add(x, layer.bias.var())
                if layer.act:
                    x = x.relu() if self._network.activation == "relu" else layer.act(x)
            else:
                x = layer(x)
        return x

    def _objective(self, n_rows: int) -> Any:
        """The batch's sum times a factor. The factor's gradient accumulates the epoch's loss."""
        errors = self._symbol(n_rows, True) - mx.sym.var("y")
        sizes = errors.abs() if self._network.loss == "absolute" else errors.square()
        return mx.sym.make_loss(mx.sym.sum(sizes) * mx.sym.var("factor"))

    def _chunk(self, n_rows: int) -> tuple[Any, Any, list[Any]]:
        """Buffers for this many rows, and an executor bound to each batch of them."""
        if n_rows not in self._chunks:
            x, y = (nd.zeros((n_rows, n), self._context) for n in (self._n_features, 1))
            steps: list[Any] = []
            objective = functools.cache(self._objective)
            for start in range(0, n_rows, self._network.batch_size):
                size = min(self._network.batch_size, n_rows - start)
                rows = slice(start, start + size)
                factor = nd.full(1, self._network.loss_scale / size, self._context)
                executor = objective(size).bind(
                    self._context,
                    {**self._arguments, "x": x[rows], "y": y[rows], "factor": factor},
                    self._gradients,
                    dict.fromkeys(self._gradients, "write") | {"factor": "add"},
                    shared_exec=steps[0] if steps else None,
                )
                steps.append(executor)
            self._chunks[n_rows] = x, y, steps
        return self._chunks[n_rows]

    def _update(self) -> None:
        """Each setting is printed and parsed again, so those that have their default are left out.

        Among them are Adam's betas, whose defaults are the float32 values that all backends use.
        """
        network, flat, (first, second) = self._network, self._flat, self._moments
        given: dict[str, float] = {"wd": network.weight_decay} if network.weight_decay else {}
        rate = network.learning_rate
        if network.optimizer == "adam":
            self._count += 1  # the raw operator has no bias correction
            rate *= math.sqrt(1 - BETA_2**self._count) / (1 - BETA_1**self._count)
            given["epsilon"] = network.epsilon
            nd.adam_update(flat, self._gradient, first, second, lr=rate, out=flat, **given)
        else:
            given["momentum"] = network.momentum
            nd.sgd_mom_update(flat, self._gradient, first, lr=rate, out=flat, **given)

    def epochs(self, x: Array, y: Array, orders: Orders) -> Iterator[float]:
        all_x, all_y = nd.array(x, self._context), nd.array(y, self._context)
        size = _STEPS_PER_CHUNK * self._network.batch_size
        for order in orders:
            self._total[:] = 0
            for start in range(0, len(x), size):
                rows = nd.array(order[start : start + size], self._context, "int32")
                inputs, targets, steps = self._chunk(len(rows))
                nd.take(all_x, rows, out=inputs)
                nd.take(all_y, rows, out=targets)
                for executor in steps:
                    executor.forward(is_train=True)
                    executor.backward()
                    self._update()
            yield self._network.loss_scale * self._total.asscalar() / len(x)
