"""A small model, trained again and again. Prints each training's seconds.

python small_in_torch.py WAY MODEL, where WAY is `recipe`, `loader` or `slices`.
"""

import json
import sys
import time

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

way, name = sys.argv[1:]
torch.manual_seed(0)
x = torch.randn(2048, 20)
y = (x[:, 0] * x[:, 1] + x[:, 2:6].sum(1).sin())[:, None]
layers = {
    "norm": [nn.Linear(20, 48), nn.LayerNorm(48), nn.SiLU(), nn.Linear(48, 48), nn.SiLU()],
    "dropout": [nn.Linear(20, 96), nn.ReLU(), nn.Dropout(0.2), nn.Linear(96, 48), nn.ReLU()],
}
model = nn.Sequential(*layers[name], nn.Linear(48, 1))
optimizer = torch.optim.AdamW(model.parameters(), fused=way == "slices" or None)


def batches():
    if way == "loader":
        return DataLoader(TensorDataset(x, y), 32, shuffle=True)
    order = torch.randperm(len(x))
    return zip(x[order].split(32), y[order].split(32), strict=True)


def by_hand(model, x, y, *, epochs, batch_size, optimizer):
    for _ in range(epochs):
        for inputs, targets in batches():
            optimizer.zero_grad()
            nn.functional.mse_loss(model(inputs), targets).backward()
            optimizer.step()


train = __import__("recipe").train if way == "recipe" else by_hand
seconds = []
for _ in range(6):
    start = time.perf_counter()
    train(model, x, y, epochs=20, batch_size=32, optimizer=optimizer)
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds))
