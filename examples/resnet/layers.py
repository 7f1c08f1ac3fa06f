import torch
from torch import nn


class Embeddings(nn.ModuleList):
    """A learned vector for each category, side by side."""

    def __init__(self, cardinalities, width):
        super().__init__(nn.Embedding(size, width) for size in cardinalities)
        for table in self:
            nn.init.normal_(table.weight, std=0.05)

    def forward(self, numbers, categories):
        return torch.cat([numbers, *(table(categories[:, i]) for i, table in enumerate(self))], 1)


class Block(nn.Sequential):
    def __init__(self, width, dropout):
        super().__init__(
            nn.Linear(width, width),
            nn.BatchNorm1d(width),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(width, width),
        )

    def forward(self, x):
        return x + super().forward(x)
