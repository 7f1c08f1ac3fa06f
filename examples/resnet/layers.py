import torch
from torch import nn


class BinEmbedding(nn.Module):
    """Sorts each feature into a bin, and gives it a learned vector for that bin."""

    def __init__(self, n_features, n_bins, width):
        super().__init__()
        self.register_buffer("edges", torch.linspace(-2, 2, n_bins - 1))  # inputs come scaled
        self.register_buffer("offsets", torch.arange(n_features) * n_bins)
        self.table = nn.Embedding(n_features * n_bins, width)
        nn.init.normal_(self.table.weight, std=0.05)

    def forward(self, x):
        bins = (x[:, :, None] > self.edges).sum(2)
        return self.table(bins + self.offsets).flatten(1)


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
