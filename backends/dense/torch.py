"""A dense network on PyTorch."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from backends.dropout import TABLE_ROWS, mask_shapes, mask_table, n_picks
from backends.flat import unflatten, weight_shapes
from backends.loops.torch_tuned import Loss
from backends.models import BETA_1, BETA_2, Network
from backends.precision import PRECISION
from backends.process import is_amd
from backends.protocol import Array, Orders, Task

_STEPS_PER_CHUNK = 64
# On AMD's processors MKL leaves AVX-512 unused, and oneDNN multiplies large matrices sooner.
_MKL_IS_SLOW = is_amd() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_WORTH_ONEDNN = 2**25  # multiplications
_GPU_PIECES = 32  # a fused update gives a whole small tensor to one block of threads
_side_stream = functools.cache(torch.cuda.Stream)  # each new one would keep a cuBLAS workspace


class TorchDenseLoop:
    """Slices of resident data, and one update of one flat buffer per step."""

    def __init__(self, model: Any, task: Task[Network], loss: Loss, device: Any) -> None:
        self._loss = loss
        torch.set_flush_denormal(True)
        self._network, self._device, self._gpu = task.model, device, task.device == "gpu"
        self._compiled = task.loop == "compiled"
        self._mixed = PRECISION == "bf16"  # which PyTorch gives to oneDNN unasked
        self._onednn = _MKL_IS_SLOW and not (self._gpu or self._compiled or self._mixed)
        self._shapes = weight_shapes(task.model, task.n_features)
        size = task.model.parameters(task.n_features)
        self._flat, self._gradient, *self._moments = (
            torch.zeros(size, device=device) for _ in range(4)
        )
        self._weights = unflatten(self._flat, self._shapes)
        for parameter, weight in zip(model.parameters(), self._weights, strict=True):
            parameter.data = weight.t()
            weight.requires_grad_()
        vectors = (self._flat, self._gradient, *self._moments)
        self._pieces = [[vector] for vector in vectors]
        if self._gpu and not self._compiled:
            piece = -(-size // (4 * _GPU_PIECES)) * 4  # aligned for vector loads
            self._pieces = [list(vector.split(piece)) for vector in vectors]
        self._counts = [torch.zeros((), device=device) for _ in self._pieces[0]]
        self._total = torch.zeros((), device=device)
        table = torch.from_numpy(mask_table(task.model.dropout))
        self._table = table.to(torch.bfloat16 if self._mixed else torch.float32)
        self._activation = getattr(torch, f"{task.model.activation}_")
        self._graphs: dict[int, tuple[Any, Tensor, Tensor]] = {}
        self._step: Callable[[Tensor, Tensor, list[Tensor]], None] = self._eager_step
        if self._compiled:
            torch.compiler.reset()
            options = {"cpp_wrapper": not self._gpu}  # quicker to call, and to build
            self._step = torch.compile(
                self._traced_step, fullgraph=True, dynamic=False, options=options
            )

    def reset(self) -> None:
        for state in (*self._moments, *self._counts):
            state.zero_()

    def _masks(self, n_rows: int) -> list[Tensor]:
        """On a GPU there are none, since `dropout` is one kernel there."""
        network = self._network
        if self._gpu or not network.dropout:
            return []
        words = torch.empty(n_picks(network, n_rows) // 4, dtype=torch.int64)
        picks = words.random_(-(2**63), None).view(torch.int16).int().bitwise_and_(TABLE_ROWS - 1)
        return unflatten(self._table.index_select(0, picks).view(-1), mask_shapes(network, n_rows))

    def _linear(self, x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        if self._onednn and x.shape[0] * kernel.numel() > _WORTH_ONEDNN:
            return functional.linear(x.to_mkldnn(), kernel.t().contiguous(), bias).to_dense()
        return torch.addmm(bias, x, kernel)

    def _forward(self, weights: list[Tensor], x: Tensor, y: Tensor, masks: list[Tensor]) -> Tensor:
        network = self._network
        # Each weight is cast once anyway, and a CUDA graph cannot record a cache of casts.
        with (
            torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False)
            if self._mixed
            else contextlib.nullcontext()
        ):
            for i in range(len(network.hidden)):
                x = self._activation(self._linear(x, weights[2 * i], weights[2 * i + 1]))
                if network.dropout:
                    x = x * masks[i] if masks else functional.dropout(x, network.dropout)
            x = torch.addmm(weights[-1], x, weights[-2])
        return self._loss(x.float() if self._mixed else x, y)

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        return self._forward(self._weights, x, y, [])

    def _update(self, gradient: list[Tensor]) -> None:
        network, (flat, _, first, second) = self._network, self._pieces
        shared = {"lr": network.learning_rate, "weight_decay": network.weight_decay}
        shared |= {"fused": not self._compiled, "foreach": False, "maximize": False}
        if network.optimizer == "adam":
            shared |= {"beta1": BETA_1, "beta2": BETA_2, "eps": network.epsilon, "amsgrad": False}
            shared |= {"capturable": self._gpu or self._compiled}  # the count stays a tensor
            adam(flat, gradient, first, second, [], self._counts, **shared)
        else:
            shared |= {"momentum": network.momentum, "dampening": 0.0, "nesterov": False}
            sgd(flat, gradient, first if network.momentum else [None] * len(flat), **shared)

    def _differentiate(self, x: Tensor, y: Tensor, masks: list[Tensor]) -> None:
        loss = self._forward(self._weights, x, y, masks)
        gradients = torch.autograd.grad(loss, self._weights)
        torch.cat([gradient.reshape(-1) for gradient in gradients], out=self._gradient)
        self._total.add_(loss.detach(), alpha=x.shape[0])

    def _eager_step(self, x: Tensor, y: Tensor, masks: list[Tensor]) -> None:
        self._differentiate(x, y, masks)
        self._update(self._pieces[1])

    def _traced_step(self, x: Tensor, y: Tensor, masks: list[Tensor]) -> None:
        """The same step through `torch.func`, which compiles into one graph with its update."""
        weights = unflatten(self._flat, self._shapes)
        gradients, loss = torch.func.grad_and_value(self._forward)(weights, x, y, masks)
        self._update([torch.cat([gradient.reshape(-1) for gradient in gradients])])
        self._total.add_(loss, alpha=x.shape[0])

    def _steps(self, x: Tensor, y: Tensor) -> None:
        size = self._network.batch_size
        for inputs, targets in zip(x.split(size), y.split(size), strict=True):
            self._step(inputs, targets, self._masks(inputs.shape[0]))

    def _launch_graph(self, x: Tensor, y: Tensor, rows: Tensor) -> None:
        """Train on these rows in one CUDA graph. The first chunk of each length records it."""
        if len(rows) in self._graphs:
            graph, inputs, targets = self._graphs[len(rows)]
            torch.index_select(x, 0, rows, out=inputs)
            torch.index_select(y, 0, rows, out=targets)
            graph.replay()
            return
        graph, inputs, targets = self._graphs[len(rows)] = torch.cuda.CUDAGraph(), x[rows], y[rows]
        stream = _side_stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._steps(inputs, targets)  # the real steps, since recording runs nothing
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream):
            self._steps(inputs, targets)

    def epochs(self, inputs: Array, targets: Array, orders: Orders) -> Iterator[float]:
        x, y = (torch.from_numpy(a).to(self._device) for a in (inputs, targets[:, None]))
        for order in orders:
            self._total.zero_()
            chunk = _STEPS_PER_CHUNK * self._network.batch_size
            for rows in torch.from_numpy(order).to(self._device).split(chunk):
                if self._gpu:
                    self._launch_graph(x, y, rows)
                else:
                    self._steps(x.index_select(0, rows), y.index_select(0, rows))
            yield self._total.item() / len(x)
