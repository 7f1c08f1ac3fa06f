"""Trains a PyTorch model as the quickstart does, from a `DataLoader`. Nothing is given up.

Batch normalisation cannot take statistics from a last batch of one row, so there it uses its
running ones.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils.data import DataLoader, TensorDataset


def train(
    model: Any, x: Any, y: Any, *, epochs: int, batch_size: int, **options: Any
) -> list[float]:
    """Returns each epoch's mean loss. `options` are `loss`, `optimizer` and `shuffle`."""
    return list(loader_epochs(model, x, y, epochs, batch_size, **options))


def loader_epochs(
    model: Any,
    x: Any,
    y: Any,
    epochs: int,
    batch_size: int,
    *,
    loss: Callable[[Tensor, Tensor], Tensor] = nn.functional.mse_loss,
    optimizer: Any = None,
    shuffle: bool = True,
) -> Iterator[float]:
    optimizer = optimizer or torch.optim.Adam(model.parameters())
    weight = next(model.parameters())
    rows = TensorDataset(*(torch.as_tensor(array, dtype=weight.dtype) for array in (x, y)))
    loader = DataLoader(rows, batch_size, shuffle=shuffle)
    for _ in range(epochs):
        model.train()
        total = torch.zeros((), device=weight.device)
        for inputs, targets in loader:
            if len(inputs) == 1 < batch_size:
                model.apply(lambda layer: isinstance(layer, _BatchNorm) and layer.eval())
            predicted = model(inputs.to(weight.device))
            value = loss(predicted, targets.to(weight.device).view_as(predicted))
            optimizer.zero_grad()
            value.backward()
            optimizer.step()
            total.add_(value.detach(), alpha=len(inputs))
        model.eval()
        yield total.item() / len(x)
