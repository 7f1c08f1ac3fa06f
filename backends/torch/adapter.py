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
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from backends.inference import Calls
from backends.inputs import copied, mapped
from backends.models import Network
from backends.own_networks import refuse, require_fresh
from backends.precision import PRECISION, of_products
from backends.protocol import Array, OnEpoch, Orders, Task
from backends.torch import network
from backends.torch.device import TorchDevice
from backends.torch.loops import epochs, stock, tuned
from backends.torch.own_model import copy_into, own_loss, own_model, own_optimizer, without_dropout

epochs.BF16 = PRECISION == "bf16"
if os.environ.get("BENCH_LOOP") == "compiled":
    tuned.COMPILED, tuned.report_fallback = True, refuse


class TorchRegressor(TorchDevice):
    def __init__(self, task: Task[Any]) -> None:
        self._task, settings, self._gpu = task, task.model, task.device == "gpu"
        self._device = torch.device("cuda" if self._gpu else "cpu")
        torch.cuda.empty_cache()  # what earlier cases left would count as this one's
        self._built_in = isinstance(settings, Network)
        model = network.build(settings, task.n_features) if self._built_in else own_model(task, 0)
        self._model = model.to(self._device)
        self._loss = (
            own_loss(settings.loss) if "loss" in settings.codes else network.loss_of(settings)
        )
        self._new_optimizer()  # a process's first one takes a second, which is part of the wait

    def _new_optimizer(self) -> None:
        model, settings = self._model, self._task.model
        if "optimizer" in settings.codes:
            self._optimizer, self._scheduler = own_optimizer(self._task, model)
        else:
            self._optimizer, self._scheduler = network.optimizer_of(settings, model), None
        for group in self._optimizer.param_groups if self._task.verifying else ():
            if isinstance(group.get("eps"), float):
                group["eps"] = settings.epsilon
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau
        self.takes_validation = isinstance(self._scheduler, plateau)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        model = self._model
        if self._built_in:
            for parameter, weight in zip(model.parameters(), weights, strict=True):
                parameter.detach().copy_(torch.from_numpy(weight.T))
            torch.manual_seed(seed)
        else:
            fresh = own_model(self._task, seed)
            trained = (weight for weight in model.parameters() if weight.requires_grad)
            require_fresh(self._task, fresh.parameters(), trained)
            copy_into(fresh, model)
        self._new_optimizer()
        self._mark_peak()

    def fit(
        self, x: Any, y: Array, orders: Orders, on_epoch: OnEpoch, validation: Any = None
    ) -> None:
        task, is_stock = self._task, self._task.loop == "stock"
        with without_dropout(self._model) if task.verifying else contextlib.nullcontext():
            (stock if is_stock else tuned).train(
                self._model,
                x,
                y,
                epochs=len(orders),
                batch_size=task.model.batch_size,
                loss=self._loss,
                optimizer=self._optimizer,
                shuffle=task.shuffle if is_stock else orders,
                validation_data=validation if validation and len(validation[1]) else None,
                scheduler=self._scheduler,
                scheduler_interval=getattr(task.model, "scheduler_interval", "epoch"),
                clip_grad_norm=getattr(task.model, "clip_grad_norm", None),
                on_epoch=lambda epoch, logs: on_epoch(logs["loss"]),
            )

    def _forward(self, x: Any) -> Any:
        if self._model.training:
            self._model.eval()
        return epochs.forward(
            self._model, mapped(lambda a: torch.from_numpy(a).to(self._device), x)
        )

    def predict(self, x: Any) -> Array:
        # The user's model may write to its input, and train on what it keeps from a prediction.
        with torch.inference_mode() if self._built_in else torch.no_grad():
            predicted: Array = self._forward(x if self._built_in else copied(x)).cpu().numpy()
        return predicted.reshape(-1)

    def prediction_calls(self, x: Any) -> Calls:
        return {"model(x)": lambda: self.predict(x)}

    def device(self) -> str:
        return "gpu" if next(self._model.parameters()).is_cuda else "cpu"

    def precision(self) -> str:
        """Watches the forward pass that the loop trains with."""
        with _TypeWatcher() as seen, torch.no_grad():
            self._forward(self._task.inputs.zeros(2))
        if torch.bfloat16 in seen.types:
            return "bf16"
        new = partial(torch.tensor, device=self._device)
        return of_products(lambda a, b: (new(a) @ new(b)).cpu())

    def layers(self) -> list[tuple[str, str, int]]:
        return [
            (name or "model", type(layer).__name__, size)
            for name, layer in self._model.named_modules()
            if (size := sum(weight.numel() for weight in layer.parameters(recurse=False)))
            or not any(True for _ in layer.children())
        ]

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
