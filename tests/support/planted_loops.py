# /// script
# [tool.bench]
# trains = ["torch"]
# loops = ["stock", "tuned"]
# ///
"""The real PyTorch adapter, with a mistake in the tuned loop of each subclass."""

import torch

from backends.torch.adapter import TorchRegressor


class StaleStatistics(TorchRegressor):
    def __init__(self, task):
        super().__init__(task)
        for layer in self._model.modules():
            if task.loop == "tuned" and isinstance(layer, torch.nn.BatchNorm1d):
                layer.register_forward_pre_hook(lambda norm, _: setattr(norm, "momentum", 0.0))


class IgnoredOrder(TorchRegressor):
    def fit(self, x, y, orders, on_epoch):
        super().fit(x, y, [sorted(order) for order in orders], on_epoch)
