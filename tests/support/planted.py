# /// script
# [tool.bench]
# loops = ["stock"]
# ///
"""The real PyTorch adapter, with one mistake planted in each subclass."""

from dataclasses import replace

import torch

from backends.torch.adapter import TorchRegressor


class Sound(TorchRegressor):
    pass


class HalvedLoss(TorchRegressor):
    def __init__(self, task):
        super().__init__(task)
        self._loss = lambda predicted, y, loss=self._loss: loss(predicted, y) / 2


class BroadcastTarget(TorchRegressor):
    def __init__(self, task):
        super().__init__(task)
        self._loss = lambda predicted, y, loss=self._loss: loss(predicted, y[:, 0])


class DecoupledDecay(TorchRegressor):
    def reset(self, weights, seed):
        super().reset(weights, seed)
        optimizer = self._optimizer
        (group,) = optimizer.param_groups
        shrink, group["weight_decay"] = 1 - group["lr"] * group["weight_decay"], 0

        def decay(*_):
            for parameter in group["params"]:
                parameter.data *= shrink

        optimizer.register_step_pre_hook(decay)


class BiasesExempt(TorchRegressor):
    def reset(self, weights, seed):
        super().reset(weights, seed)
        optimizer = self._optimizer
        (group,) = optimizer.param_groups
        group["params"], biases = group["params"][::2], group["params"][1::2]
        optimizer.add_param_group({"params": biases, "weight_decay": 0})


class DroppedLastBatch(TorchRegressor):
    def fit(self, x, y, orders, on_epoch):
        whole = len(x) - len(x) % self._task.model.batch_size
        super().fit(x[:whole], y[:whole], orders, on_epoch)


class LeakingWarmUp(TorchRegressor):
    warm = False

    def reset(self, weights, seed):
        if self.warm:
            weights = [p.detach().numpy().T.copy() for p in self._model.parameters()]
        self.warm = True
        super().reset(weights, seed)


class WrongRate(TorchRegressor):
    def __init__(self, task):
        super().__init__(replace(task, model=replace(task.model, dropout=task.model.dropout / 2)))


class _Changed(TorchRegressor):
    def __init__(self, task):
        super().__init__(task)
        for layer in self._model:
            if isinstance(layer, torch.nn.Dropout):
                layer.forward = lambda x, layer=layer: self.dropout(x, layer.p, layer.training)


class Unscaled(_Changed):
    def dropout(self, x, rate, training):
        return x * (torch.rand_like(x) > rate) if training else x


class StaleMask(_Changed):
    def dropout(self, x, rate, training):
        torch.manual_seed(0)
        return torch.nn.functional.dropout(x, rate, training)


class DropsAtPrediction(_Changed):
    def dropout(self, x, rate, training):
        return torch.nn.functional.dropout(x, rate, True)
