"""Mixed precision for any PyTorch model and loop. Weights and the loss stay in float32."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


class Autocast(nn.Module):  # type: ignore[misc]
    """Shares the model's parameters, and runs its forward pass in bfloat16."""

    needs_onednn = True  # on a CPU, that is where the kernels for bfloat16 are

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, torch.bfloat16):
            return self.model(x).float()


def in_bf16(train: Callable[..., list[float]]) -> Callable[..., list[float]]:
    return lambda model, *data, **options: train(Autocast(model), *data, **options)
