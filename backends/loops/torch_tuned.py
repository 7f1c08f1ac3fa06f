"""Trains a PyTorch model on data that stay on its device, with the optimiser fused or compiled.

With `COMPILED`, the forward pass, the gradients and the update are one graph. That needs a C++
compiler and a model that does not branch on its data, and makes sparse gradients dense.
Given up: a `DataLoader`'s workers, samplers and transforms. `x` and `y` are one array each, and
must fit on the device. Batch normalisation cannot take statistics from a last batch of one row, so
there it uses its running ones.
"""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.conv import _ConvNd

COMPILED = False  # whether `torch.compile` compiles the step

Loss = Callable[[Tensor, Tensor], Tensor]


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
) -> list[float]:
    """Returns each epoch's mean loss. `seed` decides the order of the rows.

    `optimizer` is one of `torch.optim` over the model's parameters, and Adam by default.
    """
    optimizer = optimizer or torch.optim.Adam(model.parameters())
    shuffler = np.random.RandomState([seed, 2])
    orders = (shuffler.permutation(len(x)) for _ in range(epochs))
    return list(ResidentLoop(model, batch_size, loss, optimizer).epochs(x, y, orders))


class ResidentLoop:
    """Keep one to train again without compiling again."""

    def __init__(
        self, model: Any, batch_size: int, loss: Loss, optimizer: Any, compiled: bool = COMPILED
    ) -> None:
        self._model, self._batch_size = model, batch_size
        self._loss, self._optimizer = loss, optimizer
        self._weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        self._step = self._compiled_step if compiled else self._eager_step
        self._fuse = not optimizer.state
        self._graph: Loss | None = None
        for group in optimizer.param_groups if isinstance(optimizer, torch.optim.SGD) else []:
            # Without these, a weight's first update is a case of its own, to compile or to fuse.
            for weight in group["params"] if group["momentum"] and not group["dampening"] else []:
                optimizer.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
        # oneDNN pays for convolutions and large tensors. Elsewhere calling it costs more.
        needed = any(isinstance(layer, _ConvNd | nn.RNNBase) for layer in model.modules())
        needed |= getattr(model, "needs_onednn", False)
        self._onednn = needed or compiled or batch_size > 256

    def epochs(self, x: Any, y: Any, orders: Iterable[Any]) -> Iterator[float]:
        """Trains one epoch for each order of the rows."""
        model, weight = self._model, self._weights[0]
        x, y = (torch.as_tensor(a, dtype=weight.dtype, device=weight.device) for a in (x, y))
        for order in orders:
            model.train()
            total = torch.zeros((), device=weight.device)
            with _cpu_settings(self._onednn):
                for rows in torch.as_tensor(order, device=weight.device).split(self._batch_size):
                    if (n_rows := rows.shape[0]) == 1 < self._batch_size:
                        model.apply(lambda layer: isinstance(layer, _BatchNorm) and layer.eval())
                    loss = self._step(x.index_select(0, rows), y.index_select(0, rows))
                    total.add_(loss, alpha=n_rows)
            model.eval()
            yield total.item() / len(x)

    def _forward(self, x: Tensor, y: Tensor) -> Tensor:
        predicted = self._model(x)
        return self._loss(predicted, y.view_as(predicted))

    def _backward(self, x: Tensor, y: Tensor) -> Tensor:
        for weight in self._weights:
            weight.grad = None
        loss = self._forward(x, y)
        loss.backward()
        return loss.detach()

    def _eager_step(self, x: Tensor, y: Tensor) -> Tensor:
        loss = self._backward(x, y)
        if self._fuse:  # only the first gradients show whether the fused update can take them
            self._fuse = False
            if all(_can_fuse(weight) for weight in self._weights):
                for group in self._optimizer.param_groups:
                    group.update({"fused": True, "foreach": False} if "fused" in group else {})
        self._optimizer.step()
        return loss

    def _compiled_step(self, x: Tensor, y: Tensor) -> Tensor:
        self._graph = self._graph or self._compile(x, y)
        try:
            return self._graph(x, y)
        except torch._dynamo.exc.FailOnRecompileLimitHit as error:
            raise NotImplementedError("the step changes as it trains, so no graph lasts") from error
        except torch._dynamo.exc.TorchDynamoException as error:
            raise NotImplementedError(f"the step does not compile: {error}") from error

    def _compile(self, x: Tensor, y: Tensor) -> Any:
        if not hasattr(torch._dynamo.config, "trace_autograd_ops"):
            raise NotImplementedError("this release of PyTorch cannot compile a whole step")
        torch._dynamo.config.trace_autograd_ops = True
        torch.compiler.reset()  # or earlier models' graphs would count against this one's limit
        for layer in self._model.modules():
            if isinstance(layer, nn.Embedding | nn.EmbeddingBag):
                layer.sparse = False
        # A dry run shows which weights get a gradient, and leaves a place for each.
        buffers = [buffer.clone() for buffer in self._model.buffers()]
        with torch.random.fork_rng([x.device] if x.is_cuda else []):
            self._backward(x, y)
        for buffer, before in zip(self._model.buffers(), buffers, strict=True):
            buffer.detach().copy_(before)
        used = [weight for weight in self._weights if weight.grad is not None]
        update = inspect.unwrap(type(self._optimizer).step)  # its wrappers would split the graph

        def step(x: Tensor, y: Tensor) -> Tensor:
            loss = self._forward(x, y)
            gradients = torch.autograd.grad(loss, used)
            with torch.no_grad():
                for weight, gradient in zip(used, gradients, strict=True):
                    weight.grad.copy_(gradient)
                update(self._optimizer)
            return loss.detach()

        options = {"cpp_wrapper": not x.is_cuda}  # quicker to call, and to build
        return torch.compile(step, fullgraph=True, dynamic=False, options=options)


def _can_fuse(weight: Tensor) -> bool:
    """A fused update walks memory in order, whatever a tensor's layout."""
    tensors = (weight,) if weight.grad is None else (weight, weight.grad)
    return all(not t.is_sparse and t.is_contiguous() and t.is_floating_point() for t in tensors)


@contextlib.contextmanager
def _cpu_settings(onednn: bool) -> Iterator[None]:
    before, torch.backends.mkldnn.enabled = torch.backends.mkldnn.enabled, onednn
    torch.set_flush_denormal(True)  # weight decay makes many, and they are slow
    try:
        yield
    finally:
        torch.backends.mkldnn.enabled = before
        torch.set_flush_denormal(False)
