# /// script
# [tool.bench]
# class = "TorchRegressor"
# imports = ["torch"]
# trains = ["networks", "torch"]
# loops = ["stock", "tuned", "compiled"]
# precisions = ["float32", "tf32", "bf16"]
# ///
"""PyTorch."""

import contextlib
import random
from collections.abc import Iterator, Sequence
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from backends.adapters._own import built, check_output, refusals, require_fresh
from backends.adapters._torch import TorchDevice
from backends.code import CodeError, load
from backends.dense.torch import TorchDenseLoop
from backends.inference import Calls
from backends.loops.torch_bf16 import Autocast
from backends.loops.torch_stock import loader_epochs
from backends.loops.torch_tuned import Loss, ResidentLoop
from backends.models import BETA_1, BETA_2, LoopModel, Network
from backends.precision import PRECISION, of_products
from backends.protocol import Array, OnEpoch, Orders, Task

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


class TorchRegressor(TorchDevice):
    def __init__(self, task: Task[Any]) -> None:
        self._task, settings, self._gpu = task, task.model, task.device == "gpu"
        self._device = torch.device("cuda" if self._gpu else "cpu")
        torch.cuda.empty_cache()  # what earlier cases left would count as this one's
        self._dense = dense = isinstance(settings, Network)
        self._model = (_network(task) if dense else _own_model(task, 0)).to(self._device)
        self._mixed = Autocast(self._model) if PRECISION == "bf16" else self._model
        self._loss = _loss(settings)
        self._loop: TorchDenseLoop | ResidentLoop | None = None
        if task.loop != "stock" and dense:
            self._loop = TorchDenseLoop(self._model, task, self._loss, self._device)
        elif task.loop != "stock":
            self._optimizer, compiled = _optimizer(settings, self._model), task.loop == "compiled"
            self._loop = ResidentLoop(
                self._mixed, settings.batch_size, self._loss, self._optimizer, compiled
            )

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        if self._dense:
            for parameter, weight in zip(self._model.parameters(), weights, strict=True):
                parameter.detach().copy_(torch.from_numpy(weight.T))
            torch.manual_seed(seed)
        else:
            fresh = _own_model(self._task, seed)
            trained = (weight for weight in self._model.parameters() if weight.requires_grad)
            require_fresh(self._task, fresh.parameters(), trained)
            _copy(fresh, self._model)
        if self._loop is None:
            self._optimizer = _optimizer(self._task.model, self._model)
        elif isinstance(self._loop, TorchDenseLoop):
            self._loop.reset()
        else:  # a compiled step holds on to these very tensors
            for state in self._optimizer.state.values():
                for tensor in state.values():
                    tensor.zero_()
        self._mark_peak()

    def fit(self, x: Array, y: Array, orders: Orders, on_epoch: OnEpoch) -> None:
        task = self._task
        if self._loop:
            losses = self._loop.epochs(x, y, orders)
        else:
            options = {"loss": self._loss, "optimizer": self._optimizer, "shuffle": task.shuffle}
            losses = loader_epochs(self._mixed, x, y, len(orders), task.model.batch_size, **options)
        steady = _without_dropout(self._model) if task.verifying else contextlib.nullcontext()
        with refusals(), steady:
            for loss in losses:
                on_epoch(loss)

    def predict(self, x: Array) -> Array:
        if self._model.training:
            self._model.eval()
        rows = torch.from_numpy(x if self._dense else x.copy())  # a model may write to its input
        # What the user's model keeps from a prediction must be fit for training.
        with torch.inference_mode() if self._dense else torch.no_grad():
            predicted: Array = self._mixed(rows.to(self._device)).cpu().numpy()
        return predicted.reshape(-1)

    def prediction_calls(self, x: Array) -> Calls:
        return {"model(x)": lambda: self.predict(x)}

    def device(self) -> str:
        return "gpu" if next(self._model.parameters()).is_cuda else "cpu"

    def precision(self) -> str:
        """Watches the forward pass that the loop trains with."""
        x = torch.zeros((2, self._task.n_features), device=self._device)
        with _TypeWatcher() as seen, torch.no_grad():
            if isinstance(self._loop, TorchDenseLoop):
                self._loop.loss(x, x[:, :1])
            else:
                self._mixed.eval()(x)
        if torch.bfloat16 in seen.types:
            return "bf16"
        return of_products(lambda a, b: (x.new_tensor(a) @ x.new_tensor(b)).cpu())

    def n_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self._model.parameters())


class _TypeWatcher(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.types: set[Any] = set()

    def __torch_function__(self, call: Any, _: Any, args: Any = (), keywords: Any = None) -> Any:
        result = call(*args, **keywords or {})
        self.types.add(getattr(result, "dtype", None))
        return result


def _loss(settings: LoopModel) -> Loss:
    named = {"absolute": functional.l1_loss, "huber": functional.huber_loss}
    loss: Loss = named.get(settings.loss, functional.mse_loss)
    scale = settings.loss_scale
    return loss if scale == 1 else lambda predicted, y: loss(predicted, y) * scale


def _optimizer(settings: LoopModel, model: Any) -> Any:
    shared = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
    if settings.optimizer == "sgd":
        return torch.optim.SGD(model.parameters(), momentum=settings.momentum, **shared)
    adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return adam(model.parameters(), betas=(BETA_1, BETA_2), eps=settings.epsilon, **shared)


def _network(task: Task[Network]) -> Any:
    layers = []
    for inputs, outputs in task.model.layers(task.n_features):
        layers += [nn.Linear(inputs, outputs), _ACTIVATIONS[task.model.activation]()]
        layers += [nn.Dropout(task.model.dropout)] if task.model.dropout else []
    return nn.Sequential(*layers[: -2 if task.model.dropout else -1])


def _own_model(task: Task[Any], seed: int) -> Any:
    for start in (random.seed, np.random.seed, torch.manual_seed):
        start(seed)
    with patch.object(torch, "manual_seed"):  # the trial's seed decides, not one in the model
        model = built(task, nn.Module, "torch.nn.Module").float().cpu().eval()
    with torch.no_grad():
        check_output(task, lambda rows: model(torch.from_numpy(rows)))
    if not any(parameter.requires_grad for parameter in model.parameters()):
        raise CodeError("the model has no parameters to train", at=load(task.model.code))
    if task.model.optimizer != "sgd" or task.model.weight_decay:  # these take no sparse gradients
        for layer in model.modules():
            if isinstance(layer, nn.Embedding | nn.EmbeddingBag):
                layer.sparse = False
    return model


def _copy(source: Any, model: Any) -> None:
    """In place, so that nothing is compiled again."""
    for fresh, layer in zip(source.modules(), model.modules(), strict=True):
        vars(layer).update({k: v for k, v in vars(fresh).items() if isinstance(v, int | float)})
    fresh, held = ([*each.parameters(), *each.buffers()] for each in (source, model))
    for value, tensor in zip(fresh, held, strict=True):
        tensor.detach().copy_(value.detach())


def _identity(x: Tensor, *args: Any, **keywords: Any) -> Tensor:
    return x


@contextlib.contextmanager
def _without_dropout(model: Any) -> Iterator[None]:
    """Any other randomness is left unseeded, so that training twice shows it."""
    for start in (random.seed, np.random.seed, torch.seed):
        start()
    for layer in model.modules():
        if isinstance(getattr(layer, "dropout", None), float):  # attention and recurrent layers
            layer.dropout = 0.0
    names = [name for name in dir(functional) if "dropout" in name and name[0] != "_"]
    with patch.dict(vars(functional), dict.fromkeys(names, _identity)):
        yield
