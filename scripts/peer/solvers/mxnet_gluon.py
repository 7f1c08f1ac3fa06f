import mxnet as mx
import numpy as np
from benchopt import BaseSolver
from mxnet import autograd, gluon
from mxnet.gluon.data import ArrayDataset, DataLoader


class Solver(BaseSolver):
    """MXNet 1.9.1 needs numpy < 1.24, so this solver needs its own environment."""

    name = "mxnet"

    def set_objective(self, X, y, recipe):
        self.X, self.y, self.recipe = X, y, recipe
        seed = self.get_seed(use_repetition=True)
        mx.random.seed(seed)
        np.random.seed(seed)  # Gluon shuffles with numpy

    def run(self, _):
        r, X, y = self.recipe, self.X, self.y
        n = int(len(X) * (1 - r["val"]))  # the tail is held out, as in Keras
        train = DataLoader(ArrayDataset(X[:n], y[:n]), r["batch"], shuffle=True)
        val = DataLoader(ArrayDataset(X[n:], y[n:]), r["batch"])
        self.model = model = gluon.nn.Sequential()
        model.add(*[gluon.nn.Dense(k, activation="relu") for k in r["hidden"]], gluon.nn.Dense(1))
        model.initialize(mx.init.Xavier())
        loss = {"mse": gluon.loss.L2Loss, "mae": gluon.loss.L1Loss}[r["loss"]]()
        trainer = gluon.Trainer(model.collect_params(), "adam")
        for _ in range(r["epochs"]):
            for xb, yb in train:
                with autograd.record():
                    value = loss(model(xb), yb)
                value.backward()
                trainer.step(len(xb))
            self.val_loss = sum(loss(model(xb), yb).mean().asscalar() for xb, yb in val) / len(val)
        mx.nd.waitall()  # MXNet is asynchronous: finish before the clock stops

    def get_result(self):
        return {"predict": lambda X: self.model(mx.nd.array(X)).asnumpy()}
