# /// script
# [tool.bench]
# class = "KerasTorchRegressor"
# imports = ["keras", "torch"]
# trains = ["networks", "keras"]
# loops = ["stock", "tuned"]
# precisions = ["float32", "tf32", "bf16"]
# ///
"""Keras on PyTorch."""

import os
from collections.abc import Sequence

os.environ["KERAS_BACKEND"] = "torch"
# Left to itself, Keras takes any accelerator that it finds, such as Apple's.
os.environ["KERAS_TORCH_DEVICE"] = "cuda" if os.environ.get("BENCH_DEVICE") == "gpu" else "cpu"

import torch

from backends.keras.loops import on_torch
from backends.keras.regressor import KerasAdapter
from backends.protocol import Array
from backends.torch.device import TorchDevice


class KerasTorchRegressor(KerasAdapter, TorchDevice):
    _tuned = staticmethod(on_torch.train)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        super().reset(weights, seed)
        if self._task.verifying:
            torch.seed()
        torch.cuda.empty_cache()  # what earlier cases left would count as this one's
        self._mark_peak()

    def predict(self, x: Array) -> Array:
        with torch.no_grad():
            return super().predict(x)

    def device(self) -> str:
        return "gpu" if self._model.trainable_weights[0].value.is_cuda else "cpu"
