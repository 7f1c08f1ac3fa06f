"""The architectures that `benchmark_loops.py` times. The loops were tuned to `residual` alone."""

import torch
from torch import nn


class Skip(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def plain(n_features):
    hidden = [layer for n in (n_features, 100, 100) for layer in (nn.Linear(n, 100), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(100, 1))


def residual(n_features):
    def block():
        norm = nn.BatchNorm1d(64)
        return Skip(nn.Linear(64, 64), norm, nn.GELU(), nn.Dropout(0.1), nn.Linear(64, 64))

    return nn.Sequential(nn.Linear(n_features, 64), block(), block(), nn.Linear(64, 1))


class Attention(nn.Module):
    def __init__(self, n_features):
        super().__init__()
        self.scale, self.shift = (nn.Parameter(torch.randn(n_features, 16) / 4) for _ in range(2))
        self.block = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, norm_first=True)
        self.head = nn.Linear(16, 1)

    def forward(self, x):
        return self.head(self.block(x[:, :, None] * self.scale + self.shift).mean(1))


def gated(n_features):
    blocks = [(nn.Linear(n, 768), nn.GLU(), nn.LayerNorm(384)) for n in (n_features, 384, 384)]
    return nn.Sequential(*(layer for block in blocks for layer in block), nn.Linear(384, 1))


class Embedded(nn.Module):
    def __init__(self, n_features):
        super().__init__()
        self.table = nn.Embedding(16 * n_features, 8)
        self.convolution = nn.Sequential(nn.Conv1d(8, 16, 3), nn.ReLU(), nn.Flatten())
        self.head = nn.Sequential(nn.Linear(16 * (n_features - 2), 32), nn.Tanh(), nn.Linear(32, 1))

    def forward(self, x):
        bins = (4 * x + 8).clamp(0, 15).long() + 16 * torch.arange(x.shape[1], device=x.device)
        return self.head(self.convolution(self.table(bins).transpose(1, 2)))


attention, embedded = Attention, Embedded
