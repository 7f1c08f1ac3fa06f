import torch
from torch import nn

from .layers import BinEmbedding, Block


class ResNet(nn.Module):
    def __init__(self, n_features, width=32):
        super().__init__()
        self.embedding = BinEmbedding(n_features, n_bins=8, width=2)
        self.layers = nn.Sequential(
            nn.Linear(3 * n_features, width),
            Block(width, dropout=0.1),
            Block(width, dropout=0.1),
            nn.Linear(width, 1),
        )

    def forward(self, x):
        return self.layers(torch.cat([x, self.embedding(x)], 1))
