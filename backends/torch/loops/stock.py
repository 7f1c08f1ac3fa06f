"""`train(model, x, y, ...)` trains a PyTorch model as the quickstart does, from a `DataLoader`."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader, TensorDataset

from backends.torch.loops.epochs import Training, training_in


def _epochs(training: Training, data: list[Tensor], shuffle: Any, seed: int) -> Iterator[Tensor]:
    """PyTorch's own generator shuffles, whatever `seed` is."""
    loader = DataLoader(TensorDataset(*data), training.batch_size, shuffle=bool(shuffle))
    device = training.weights[0].device
    while True:
        total = torch.zeros((), device=device)
        for batch in loader:
            training.allow_for(len(batch[0]))
            loss = training.objective([tensor.to(device) for tensor in batch])
            training.optimizer.zero_grad()
            loss.backward()
            training.clip()
            training.optimizer.step()
            if training.after_step:
                training.after_step()
            total.add_(loss.detach(), alpha=len(batch[0]))
        yield total


train = training_in(_epochs)
