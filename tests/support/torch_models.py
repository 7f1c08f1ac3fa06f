"""PyTorch models that are awkward for a loop, each in its own way."""

import torch
from torch import nn


class Awkward(nn.Module):
    """A sparse embedding, frozen, shared and unused layers, and a vector as output."""

    def __init__(self, n):
        super().__init__()
        self.embedding = nn.Embedding(2, 3, sparse=True)
        self.frozen = nn.Linear(n + 3, 8).requires_grad_(False)
        self.shared, self.unused, self.head = nn.Linear(8, 8), nn.Linear(2, 2), nn.LazyLinear(1)
        self.norm = nn.BatchNorm1d(8)
        self.register_buffer("level", torch.zeros(()))

    def forward(self, x):
        x = self.frozen(torch.cat([x, self.embedding((x[:, 0] > 0).long())], 1))
        x = nn.functional.dropout(self.norm(self.shared(x).tanh()), 0.2, self.training)
        if self.training:
            self.level = 0.9 * self.level + 0.1 * x.detach().abs().mean()
        return self.head(self.shared(x)).squeeze(1) + self.level


class Branching(nn.Module):
    """Each layer gets a gradient only in some steps."""

    def __init__(self, n):
        super().__init__()
        self.left, self.right = nn.Linear(n, 1), nn.Linear(n, 1)

    def forward(self, x):
        return self.left(x) if x[0, 0] > 0 else self.right(x)


class Counting(nn.Linear):
    def __init__(self, n):
        super().__init__(n, 1)
        self.steps = 0

    def forward(self, x):
        self.steps += self.training
        return super().forward(x) * min(self.steps / 10, 1)


class Noisy(nn.Linear):
    def __init__(self, n):
        super().__init__(n, 1)

    def forward(self, x):
        return super().forward(x + torch.randn_like(x) * self.training)


def normalised(n):
    return nn.Sequential(nn.Linear(n, 8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 1))


def wrong_width(n):
    return nn.Linear(n + 1, 1)


def not_a_module(n):
    return [nn.Linear(n, 1)]


_KEPT = nn.Linear(10, 1)


def kept(n):
    return nn.Sequential(_KEPT)


def two_outputs(n):
    return nn.Linear(n, 2)


def strided(n):
    layer = nn.Linear(n, 8)
    layer.weight = nn.Parameter(torch.randn(8, n + 1)[:, :-1])
    return nn.Sequential(layer, nn.Linear(8, 1))


class ByColumn(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.layers = nn.ModuleDict(
            {name: nn.Embedding(n, 1) if n else nn.Linear(1, 1) for name, n in columns.items()}
        )

    def forward(self, **x):
        return sum(self.layers[name](values).reshape(-1) for name, values in x.items())


class Ensemble(nn.Module):
    def __init__(self, n_numbers, cardinalities):
        super().__init__()
        self.linear, self.table = nn.Linear(n_numbers, 3), nn.Embedding(cardinalities[0], 3)

    def forward(self, numbers, categories):
        each = self.linear(numbers) + self.table(categories[:, 0])
        return each if self.training else each.mean(1)


def spread(each, y):
    return (each - y[:, None]).square().mean()


def scheduled(model):
    groups = [
        {"params": model.table.parameters(), "lr": 0.1},
        {"params": model.linear.parameters()},
    ]
    optimizer = torch.optim.AdamW(groups, 0.02)
    return optimizer, torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimizer, patience=0, threshold=0.9
    )


def nothing(model):
    pass
