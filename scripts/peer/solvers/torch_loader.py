import itertools

import torch
from benchopt import BaseSolver
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Solver(BaseSolver):
    name = "torch"

    def set_objective(self, X, y, recipe):
        self.X, self.y, self.recipe = torch.tensor(X), torch.tensor(y), recipe
        torch.manual_seed(self.get_seed(use_repetition=True))

    def run(self, _):
        r, X, y = self.recipe, self.X, self.y
        n = int(len(X) * (1 - r["val"]))  # the tail is held out, as in Keras
        train = DataLoader(TensorDataset(X[:n], y[:n]), r["batch"], shuffle=True)
        val = DataLoader(TensorDataset(X[n:], y[n:]), r["batch"])
        sizes = [X.shape[1], *r["hidden"]]
        hidden = [m for a, b in itertools.pairwise(sizes) for m in (nn.Linear(a, b), nn.ReLU())]
        self.model = model = nn.Sequential(*hidden, nn.Linear(sizes[-1], 1))
        loss = {"mse": nn.MSELoss, "mae": nn.L1Loss}[r["loss"]]()
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(r["epochs"]):
            for xb, yb in train:
                optimizer.zero_grad()
                loss(model(xb), yb).backward()
                optimizer.step()
            with torch.no_grad():
                self.val_loss = sum(loss(model(xb), yb).item() for xb, yb in val) / len(val)

    def get_result(self):
        return {"predict": lambda X: self.model(torch.tensor(X)).detach().numpy()}
