"""`train(model, x, y, ...)` trains a PyTorch model by replaying a recording of its step.

It takes ordinary steps wherever a recording would differ from them: with hooks, a branch on the
data, or values that change in Python. The data must fit on the device. On a GPU, a step is one CUDA
graph. With `COMPILED` it is compiled too, which needs a C++ compiler.
"""

import contextlib
import sys
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules import module as module_hooks
from torch.nn.modules.conv import _ConvNd

from backends.torch.loops.epochs import Training, training_in
from backends.torch.loops.fused import FusedUpdate
from backends.torch.loops.replay import Replays, batches_of

COMPILED = False  # whether PyTorch's compiler compiles the step

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_kept: Any = weakref.WeakKeyDictionary()  # each model's recordings, for its next training


def report_fallback(reason: str) -> None:
    print(f"Training without a recording of the step, since {reason}.", file=sys.stderr)


def _has_hooks(layers: Sequence[Any], weights: Sequence[Tensor]) -> bool:
    everywhere = any(getattr(module_hooks, f"_global{name}") for name in _HOOKS)
    on_weights = any(w._backward_hooks or w._post_accumulate_grad_hooks for w in weights)
    return everywhere or on_weights or any(vars(m)[name] for m in layers for name in _HOOKS)


def _has_own_function(loss: Tensor) -> bool:
    """An `autograd.Function` may compute where no recording can see."""
    seen, left = set(), [loss.grad_fn]
    while left:
        if (node := left.pop()) is not None and node not in seen:
            seen.add(node)
            left += (following for following, _ in node.next_functions)
    return any(isinstance(node, torch.autograd.function.BackwardCFunction) for node in seen)


def _eager_step(training: Training, replays: Replays, *batch: Tensor) -> list[Any]:
    for weight in training.weights:
        weight.grad = None
    loss = training.objective(batch)
    if not replays.refusal and _has_own_function(loss):
        replays.refusal = "it uses an autograd.Function"
    loss.backward()
    training.clip()
    return [loss.detach(), *(weight.grad for weight in training.weights)]


def _recorded_step(training: Training, *batch: Tensor) -> list[Any]:
    """The same, but `backward` would copy each gradient that a recording refers to."""
    loss, storages = training.objective(batch), set()
    trained = [weight for weight in training.weights if weight.requires_grad]
    found = torch.autograd.grad(loss, trained, allow_unused=True)
    for weight, gradient in zip(trained, found, strict=True):
        if gradient is not None and not gradient.is_sparse:
            storage = gradient.untyped_storage().data_ptr()
            if storage in storages or not gradient.is_contiguous():  # they are changed in place
                gradient = gradient.clone(memory_format=torch.contiguous_format)
            storages.add(storage)
        weight.grad = gradient
    training.clip()
    return [loss.detach(), *(weight.grad for weight in training.weights)]


@contextlib.contextmanager
def _cpu_settings(onednn: bool) -> Iterator[None]:
    before, torch.backends.mkldnn.enabled = torch.backends.mkldnn.enabled, onednn
    torch.set_flush_denormal(True)  # weight decay makes many, and they are slow
    try:
        yield
    finally:
        torch.backends.mkldnn.enabled = before
        torch.set_flush_denormal(False)


def _orders(shuffle: Any, n_rows: int, seed: int) -> Iterator[Any]:
    """`shuffle` may be a list of each epoch's order."""
    if isinstance(shuffle, Iterable):
        yield from shuffle
    shuffler = np.random.RandomState([seed, 2])
    while True:
        yield shuffler.permutation(n_rows) if shuffle else np.arange(n_rows)


def _hand_over(weights: Sequence[Tensor], gradients: Sequence[Any], *, copy: bool) -> None:
    """The next replay writes over its gradients, which an optimiser or a callback may keep."""
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.grad = gradient.clone() if copy and gradient is not None else gradient


def _epoch(training: Training, replays: Replays, batches: Iterable[Any], first: bool) -> Tensor:
    optimizer, weights = training.optimizer, training.weights
    eager, recorded = partial(_eager_step, training, replays), partial(_recorded_step, training)
    total = torch.zeros((), device=weights[0].device)
    update, absent = None, None
    try:
        for batch in batches:
            training.allow_for(n_rows := batch[0].shape[0])
            loss, *gradients = (
                eager(*batch) if first or replays.refusal else replays.run(recorded, batch)
            )
            total.add_(loss, alpha=n_rows)
            if (now := [gradient is None for gradient in gradients]) != absent and not first:
                if update:
                    update.close()
                update = FusedUpdate.of(optimizer, gradients)
                absent = now if update else None
            if update:
                update.step(gradients)
            else:
                _hand_over(weights, gradients, copy=not replays.refusal)
                optimizer.step()
            if training.after_step:
                training.after_step()
            first = False
    finally:
        if update:
            update.close()
    _hand_over(weights, gradients, copy=not replays.refusal)
    return total


def _epochs(training: Training, data: list[Tensor], shuffle: Any, seed: int) -> Iterator[Tensor]:
    model, weights, size = training.model, training.weights, training.batch_size
    data = [tensor.to(weights[0].device) for tensor in data]
    if model not in _kept or _kept[model].refusal:
        _kept[model] = Replays(compiled=COMPILED)
    replays, layers, told = _kept[model], list(model.modules()), False
    # oneDNN pays for convolutions and large tensors. Elsewhere calling it costs more.
    onednn = any(isinstance(layer, _ConvNd | nn.RNNBase) for layer in layers)
    onednn = onednn or COMPILED or training.in_bf16 or size > 256
    shapes = [(tensor.shape[1:], tensor.dtype) for tensor in data]
    fixed = training.loss, training.form, training.clip_grad_norm, size, str(shapes)
    for epoch, order in enumerate(_orders(shuffle, len(data[0]), seed)):
        weights[:] = (w for group in training.optimizer.param_groups for w in group["params"])
        if _has_hooks(layers, weights):
            replays.refusal = "the model has hooks"
        with _cpu_settings(onednn), replays.watching(lambda: (model, weights, fixed)):
            total = _epoch(training, replays, batches_of(data, order, size), first=not epoch)
        if replays.refusal and not told:
            told = True
            report_fallback(replays.refusal)
        yield total


train = training_in(_epochs)
