# /// script
# requires-python = "<3.12"
# [tool.bench]
# class = "MxnetRegressor"
# imports = ["mxnet"]
# loops = ["stock", "tuned"]
# precisions = ["float32", "tf32"]
# ///
"""MXNet 1.9."""

import os
from collections.abc import Sequence
from typing import Any

from backends.precision import PRECISION, of_products

os.environ["MXNET_CUDA_ALLOW_TENSOR_CORE"] = "1" if PRECISION == "tf32" else "0"
os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"  # or an executor keeps the weights that it first saw
if (os.environ.get("BENCH_LOOP"), os.environ.get("BENCH_DEVICE")) == ("tuned", "cpu"):
    # Each step needs the one before, so the usual engine's threads only hand work to each other.
    os.environ.setdefault("MXNET_ENGINE_TYPE", "NaiveEngine")

import mxnet as mx
import numpy as np
from mxnet import nd

from backends.models import Network
from backends.mxnet.loops.stock import GluonLoop
from backends.mxnet.loops.tuned import ExecutorLoop
from backends.mxnet.network import build
from backends.protocol import Array, OnEpoch, Orders, Task


class MxnetRegressor:
    epsilon_before_correction = True

    def __init__(self, task: Task[Network]) -> None:
        self._context = mx.gpu() if task.device == "gpu" else mx.cpu()
        self._model = build(task.model, task.n_features)
        self._model.initialize(ctx=self._context)
        loop = GluonLoop if task.loop == "stock" else ExecutorLoop
        self._loop = loop(self._model, task, self._context)

    @staticmethod
    def is_cpu_build() -> bool:
        return not mx.runtime.Features().is_enabled("CUDA")

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        for array, weight in zip(self._loop.weights, weights, strict=True):
            array[:] = weight.T
        self._loop.reset()
        mx.random.seed(seed)
        np.random.seed(seed)  # Gluon's sampler shuffles with NumPy

    def fit(self, x: Array, y: Array, orders: Orders, on_epoch: OnEpoch) -> None:
        for loss in self._loop.epochs(x, y[:, None], orders):
            on_epoch(loss)

    def predict(self, x: Array) -> Array:
        predicted: Array = self._loop.forward(nd.array(x, self._context)).asnumpy()
        return predicted[:, 0]

    def synchronize(self) -> None:
        nd.waitall()

    def precision(self) -> str:
        def multiply(*factors: Array) -> Any:
            x, weight = (nd.array(factor, self._context) for factor in factors)
            return nd.FullyConnected(x, weight, no_bias=True, num_hidden=len(weight)).asnumpy()

        return of_products(multiply)

    def device(self) -> str:
        return str(self._loop.weights[0].context.device_type)
