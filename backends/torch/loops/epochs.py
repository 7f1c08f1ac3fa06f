"""What surrounds the steps: the inputs, the loss, validation, the scheduler and patience."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

BF16 = False  # whether the forward pass is in bfloat16; weights and the loss stay in float32

Loss = Callable[[Any, Any], Tensor]

_VALIDATION_ROWS = 8192  # at a time


def leaves(nest: Any) -> list[Any]:
    """The arrays of a tuple or a dict, or else the one array."""
    if isinstance(nest, dict | tuple):
        return [
            a for part in (nest.values() if isinstance(nest, dict) else nest) for a in leaves(part)
        ]
    return [nest]


def filled(nest: Any, values: Iterator[Any]) -> Any:
    """The same nest, with the next of these values for each array."""
    if isinstance(nest, dict):
        return {name: filled(part, values) for name, part in nest.items()}
    return tuple(filled(part, values) for part in nest) if isinstance(nest, tuple) else next(values)


def as_tensors(nest: Any, like: Tensor) -> list[Tensor]:
    """Floats get the type of `like`, and integers stay integers."""
    found = (
        a if torch.is_tensor(a) else torch.as_tensor(np.asarray(a, order="C")) for a in leaves(nest)
    )
    return [tensor.to(like.dtype) if tensor.is_floating_point() else tensor for tensor in found]


def called(model: Any, x: Any) -> Any:
    return model(**x) if isinstance(x, dict) else model(*x) if isinstance(x, tuple) else model(x)


def forward(model: Any, x: Any) -> Any:
    if not BF16:
        return called(model, x)
    # Each weight is cast once anyway, and a cache of casts cannot be recorded.
    with torch.autocast(leaves(x)[0].device.type, torch.bfloat16, cache_enabled=False):
        output = called(model, x)
    return output.float() if torch.is_tensor(output) else output


@dataclass(frozen=True)
class Training:
    """All that a loop needs for its steps."""

    model: Any
    loss: Loss
    optimizer: Any
    weights: list[Tensor]  # the optimiser's
    form: Any  # the nest of `x` and `y`, without the arrays
    batch_size: int
    clip_grad_norm: float | None
    after_step: Callable[[], None] | None

    @property
    def in_bf16(self) -> bool:
        return BF16

    def objective(self, batch: Sequence[Tensor]) -> Tensor:
        x, y = filled(self.form, iter(batch))
        output = forward(self.model, x)
        if torch.is_tensor(output) and torch.is_tensor(y) and output.numel() == y.numel():
            y = y.reshape(output.shape).to(output.dtype)  # (n,) against (n, 1) would broadcast
        return self.loss(output, y)

    def clip(self) -> None:
        if self.clip_grad_norm is not None:
            nn.utils.clip_grad_norm_(self.weights, self.clip_grad_norm)

    def allow_for(self, n_rows: int) -> None:
        """Batch normalisation cannot take statistics from one row, so it uses its running ones."""
        if n_rows == 1 < self.batch_size:
            self.model.apply(lambda layer: isinstance(layer, _BatchNorm) and layer.eval())


# Takes the tensors of `x` and `y`, `shuffle` and `seed`. It yields each epoch's sum of losses.
Loop = Callable[[Training, list[Tensor], Any, int], Iterator[Tensor]]


def _validation_loss(training: Training, data: list[Tensor]) -> float:
    with torch.no_grad():
        batches = zip(*(tensor.split(_VALIDATION_ROWS) for tensor in data), strict=True)
        return sum(training.objective(b).item() * len(b[0]) for b in batches) / len(data[0])


def _checked(data: list[Tensor], name: str) -> list[Tensor]:
    if len(lengths := {len(tensor) for tensor in data}) > 1 or not min(lengths):
        raise ValueError(f"The arrays of {name} need one number of rows, not {sorted(lengths)}.")
    return data


def training_in(loop: Loop) -> Callable[..., list[float]]:
    def train(
        model: Any,
        x: Any,
        y: Any,
        *,
        epochs: int,
        batch_size: int,
        loss: Loss = nn.functional.mse_loss,
        optimizer: Any = None,
        seed: int = 0,
        shuffle: Any = True,
        validation_data: Any = None,
        patience: int | None = None,
        scheduler: Any = None,
        scheduler_interval: str = "epoch",
        clip_grad_norm: float | None = None,
        on_epoch: Callable[[int, dict[str, float]], object] | None = None,
    ) -> list[float]:
        """Returns each epoch's mean loss.

        A tuple `x` is passed as `model(*x)`, and a dict as `model(**x)`. `optimizer` is Adam by
        default. `patience` ends training after that many epochs without a lower `val_loss`, and
        restores the best weights. `on_epoch` gets the epoch, from 0, and `loss` and any `val_loss`.
        """
        if scheduler_interval not in ("epoch", "step"):
            raise ValueError(
                f'scheduler_interval is "epoch" or "step", not {scheduler_interval!r}.'
            )
        if patience is not None and validation_data is None:
            raise ValueError("patience needs validation_data.")
        optimizer = optimizer or torch.optim.Adam(model.parameters())
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        data = _checked(as_tensors((x, y), weights[0]), "x and y")
        form, held_out = filled((x, y), iter(range(len(data)))), []
        if validation_data is not None:
            val_x, val_y = validation_data
            val_x = {name: val_x[name] for name in x} if isinstance(x, dict) else val_x
            held_out = _checked(as_tensors((val_x, val_y), weights[0]), "validation_data")
            held_out = [tensor.to(weights[0].device) for tensor in held_out]
        after_step = scheduler.step if scheduler and scheduler_interval == "step" else None
        training = Training(
            model, loss, optimizer, weights, form, batch_size, clip_grad_norm, after_step
        )
        totals, losses = loop(training, data, shuffle, seed), []
        best, best_epoch, best_state = math.inf, -1, None
        for epoch in range(epochs):
            model.train()
            losses.append(next(totals).item() / len(data[0]))
            model.eval()
            logs = {"loss": losses[-1]}
            if held_out:
                logs["val_loss"] = _validation_loss(training, held_out)
            if isinstance(scheduler, torch.optim.lr_scheduler.ReduceLROnPlateau):
                scheduler.step(logs.get("val_loss", logs["loss"]))
            elif scheduler and not after_step:
                scheduler.step()
            if patience is not None and logs["val_loss"] < best:
                best, best_epoch, best_state = (
                    logs["val_loss"],
                    epoch,
                    copy.deepcopy(model.state_dict()),
                )
            if on_epoch:
                on_epoch(epoch, logs)
            if patience is not None and epoch - best_epoch >= max(patience, 1):
                break
        if best_state:
            model.load_state_dict(best_state)
        return losses

    return train
