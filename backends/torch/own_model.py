"""The user's own PyTorch model, loss and optimiser."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from backends.code import CodeError, call, load
from backends.inputs import mapped
from backends.own_networks import built, check_output, named_params, replaced, require_reached
from backends.protocol import Task
from backends.torch.loops.epochs import called


def own_model(task: Task[Any], seed: int) -> Any:
    for start in (random.seed, np.random.seed, torch.manual_seed):
        start(seed)
    with replaced(torch, manual_seed=lambda seed: torch.default_generator):  # the trial's decides
        model = built(task, nn.Module, "torch.nn.Module").float().cpu().eval()
    with torch.no_grad():
        check_output(task, lambda rows: called(model, mapped(torch.from_numpy, rows)))
    if not any(parameter.requires_grad for parameter in model.parameters()):
        raise CodeError("the model has no parameters to train", at=load(task.model.code))
    takes_sparse = task.model.optimizer == "sgd" and not task.model.weight_decay
    if not (takes_sparse or "optimizer" in task.model.codes):
        for layer in model.modules():
            if isinstance(layer, nn.Embedding | nn.EmbeddingBag):
                layer.sparse = False
    return model


def copy_into(source: Any, model: Any) -> None:
    """In place, so that nothing is compiled again."""
    for fresh, layer in zip(source.modules(), model.modules(), strict=True):
        vars(layer).update({k: v for k, v in vars(fresh).items() if isinstance(v, int | float)})
    fresh, held = ([*each.parameters(), *each.buffers()] for each in (source, model))
    for value, tensor in zip(fresh, held, strict=True):
        tensor.detach().copy_(value.detach())


def _identity(x: Tensor, *args: Any, **keywords: Any) -> Tensor:
    return x


@contextlib.contextmanager
def without_dropout(model: Any) -> Iterator[None]:
    """Any other randomness is left unseeded, so that training twice shows it."""
    for start in (random.seed, np.random.seed, torch.seed):
        start()
    for layer in model.modules():
        if isinstance(getattr(layer, "dropout", None), float):  # attention and recurrent layers
            layer.dropout = 0.0
    names = [name for name in dir(functional) if "dropout" in name and name[0] != "_"]
    with replaced(functional, **dict.fromkeys(names, _identity)):
        yield


def own_loss(source: str) -> Any:
    loss = load(source)
    return call(loss) if isinstance(loss, type) else loss  # such as `torch.nn.SmoothL1Loss`


def own_optimizer(task: Task[Any], model: Any) -> tuple[Any, Any]:
    """With its scheduler, or None."""
    require_reached(task, make := load(task.model.optimizer))
    made = call(make, model, **named_params(task, make))
    optimizer, *schedulers = made if isinstance(made, tuple | list) and made else [made]
    is_scheduler = [hasattr(each, "step") for each in schedulers if each is not None]
    if not isinstance(optimizer, torch.optim.Optimizer) or is_scheduler not in ([], [True]):
        message = f"it gives {made!r:.60}, not an optimiser, or an optimiser and a scheduler"
        raise CodeError(message, at=make)
    return optimizer, next(iter(schedulers), None)
