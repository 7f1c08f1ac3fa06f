# /// script
# [tool.bench]
# class = "TorchRegressor"
# imports = ["torch"]
# loops = ["stock", "tuned", "compiled"]
# gpu = { torch = "torch==={version}" }  # `===` passes over a "+cpu" wheel
# ///
"""PyTorch."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.adam import adam
from torch.optim.sgd import sgd
from torch.utils.data import DataLoader, TensorDataset

from backends.flat import unflatten, weight_shapes
from backends.models import BETA_1, BETA_2, Network
from backends.protocol import Array, OnEpoch, Task

# The worker's temporary folder starts empty, so compiling is timed cold.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
torch.set_float32_matmul_precision("highest")

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
_STEPS_PER_CHUNK = 64


class TorchRegressor:
    def __init__(self, task: Task[Network]) -> None:
        self._task, self._network = task, task.model
        self._device = torch.device("cuda" if task.device == "gpu" else "cpu")
        layers = []
        for inputs, outputs in task.model.layers(task.n_features):
            layers += [nn.Linear(inputs, outputs), _ACTIVATIONS[task.model.activation]()]
            layers += [nn.Dropout(task.model.dropout)] if task.model.dropout else []
        self._model = nn.Sequential(*layers[: -2 if task.model.dropout else -1]).to(self._device)
        self._loop = (_Stock if task.loop == "stock" else _Tuned)(self._model, task, self._device)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        with torch.no_grad():
            for parameter, weight in zip(self._model.parameters(), weights, strict=True):
                parameter.copy_(torch.from_numpy(weight.T))
        self._loop.reset()
        torch.manual_seed(seed)
        if self._device.type == "cuda":
            torch.cuda.reset_peak_memory_stats()

    def fit(self, x: Array, y: Array, orders: Array, on_epoch: OnEpoch) -> None:
        for loss in self._loop.epochs(torch.from_numpy(x), torch.from_numpy(y[:, None]), orders):
            on_epoch(loss)

    def predict(self, x: Array) -> Array:
        if self._model.training:
            self._model.eval()
        with torch.inference_mode():
            predicted: Array = self._model(torch.from_numpy(x).to(self._device)).cpu().numpy()
        return predicted[:, 0]

    def synchronize(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.synchronize()

    def device(self) -> str:
        return "gpu" if next(self._model.parameters()).is_cuda else "cpu"

    def peak_gpu_mb(self) -> float:
        return float(torch.cuda.max_memory_allocated() / 2**20)


def _loss(network: Network, predicted: Tensor, y: Tensor) -> Tensor:
    if network.loss == "absolute":
        return functional.l1_loss(predicted, y)
    loss = functional.mse_loss(predicted, y)
    return loss / 2 if network.loss == "half-squared" else loss


class _Stock:
    """The quickstart's loop: a `DataLoader`, and an optimiser with its defaults."""

    def __init__(self, model: Any, task: Task[Network], device: Any) -> None:
        self._model, self._task, self._device = model, task, device

    def reset(self) -> None:
        network, parameters = self._task.model, self._model.parameters()
        shared = {"lr": network.learning_rate, "weight_decay": network.weight_decay}
        self._optimizer = (
            torch.optim.Adam(parameters, betas=(BETA_1, BETA_2), eps=network.epsilon, **shared)
            if network.optimizer == "adam"
            else torch.optim.SGD(parameters, momentum=network.momentum, **shared)
        )

    def epochs(self, x: Tensor, y: Tensor, orders: Array) -> Iterator[float]:
        network = self._task.model
        loader = DataLoader(TensorDataset(x, y), network.batch_size, shuffle=self._task.shuffle)
        for _ in orders:
            self._model.train()
            total = torch.zeros((), device=self._device)
            for inputs, targets in loader:
                inputs, targets = inputs.to(self._device), targets.to(self._device)
                loss = _loss(network, self._model(inputs), targets)
                loss.backward()
                self._optimizer.step()
                self._optimizer.zero_grad()
                total.add_(loss.detach(), alpha=len(inputs))
            yield total.item() / len(x)


class _Tuned:
    """Slices of resident data, and one fused update of one flat buffer. On a GPU, CUDA graphs."""

    def __init__(self, model: Any, task: Task[Network], device: Any) -> None:
        torch.set_flush_denormal(True)
        self._network, self._device = task.model, device
        self._flat = torch.zeros(task.model.parameters(task.n_features), device=device)
        self._weights = unflatten(self._flat, weight_shapes(task.model, task.n_features))
        for parameter, weight in zip(model.parameters(), self._weights, strict=True):
            parameter.data = weight.t()
            weight.requires_grad_()
        self._gradient = torch.zeros_like(self._flat)
        self._moments = [torch.zeros_like(self._flat) for _ in range(2)]
        self._count = torch.zeros((), device=device)
        self._total = torch.zeros((), device=device)
        self._graphs: dict[int, Callable[[Tensor, Tensor], None]] = {}
        self._activation = getattr(torch, f"{task.model.activation}_")

    def reset(self) -> None:
        for state in (*self._moments, self._count):
            state.zero_()

    def _forward(self, x: Tensor, y: Tensor) -> Tensor:
        *hidden, kernel, bias = self._weights
        for i in range(0, len(hidden), 2):
            x = self._activation(torch.addmm(hidden[i + 1], x, hidden[i]))
            if self._network.dropout:
                x = functional.dropout(x, self._network.dropout)
        return _loss(self._network, torch.addmm(bias, x, kernel), y)

    def _update(self) -> None:
        network = self._network
        shared = {"lr": network.learning_rate, "weight_decay": network.weight_decay}
        shared |= {"fused": True, "maximize": False}
        flat, gradient, (first, second) = [self._flat], [self._gradient], self._moments
        if network.optimizer == "adam":
            settings = {"beta1": BETA_1, "beta2": BETA_2, "eps": network.epsilon, "amsgrad": False}
            adam(flat, gradient, [first], [second], [], [self._count], **settings, **shared)
        else:
            settings = {"momentum": network.momentum, "dampening": 0.0, "nesterov": False}
            sgd(flat, gradient, [first if network.momentum else None], **settings, **shared)

    def _steps(self, x: Tensor, y: Tensor) -> None:
        size = self._network.batch_size
        for inputs, targets in zip(x.split(size), y.split(size), strict=True):
            loss = self._forward(inputs, targets)
            gradients = torch.autograd.grad(loss, self._weights)
            torch.cat([gradient.view(-1) for gradient in gradients], out=self._gradient)
            self._update()
            self._total.add_(loss.detach(), alpha=len(inputs))

    def epochs(self, x: Tensor, y: Tensor, orders: Array) -> Iterator[float]:
        x, y = x.to(self._device), y.to(self._device)
        for order in orders:
            self._total.zero_()
            chunk = _STEPS_PER_CHUNK * self._network.batch_size
            for rows in torch.from_numpy(order).to(self._device).split(chunk):
                self._steps(x.index_select(0, rows), y.index_select(0, rows))
            yield self._total.item() / len(x)
