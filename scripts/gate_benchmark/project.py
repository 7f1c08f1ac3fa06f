"""A small git repository with a `src/` layout, whose helper module takes a planted change."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Each training is 100 equal units of work. A change adds units, or sleeps.
_HELPER = """\
import time

UNITS, SLEEP = {units}, {sleep}


def repeat(unit):
    began = time.process_time()
    for _ in range(UNITS):
        unit()
    if SLEEP:
        pause(SLEEP * (time.process_time() - began))


def pause(seconds):
    time.sleep(seconds)
"""
# The same work, in two shares.
_SPREAD = """\
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import Parallel, delayed

from pkg import helper


def work(X, units):
    for _ in range(5 * units):
        np.tanh(X @ X[:35].T).sum()


def fit(X, y):
    shares = [helper.UNITS // 2] * 2
    {how}
    return lambda X: X[:, 0]
"""
TRAININGS = {
    "numpy": """\
import numpy as np

from pkg.helper import repeat


def fit(X, y, epochs=5):
    random = np.random.RandomState(0)
    first, second = random.normal(0, 0.1, (X.shape[1], 32)), np.zeros(32)

    def epoch():
        for start in range(0, epochs * len(X), 32):
            rows = slice(start % len(X), start % len(X) + 32)
            hidden = np.tanh(X[rows] @ first)
            errors = (hidden @ second - y[rows]) / len(hidden)
            first[:] -= 0.002 * X[rows].T @ (np.outer(errors, second) * (1 - hidden**2))
            second[:] -= 0.002 * hidden.T @ errors

    repeat(epoch)
    return lambda X: np.tanh(X @ first) @ second
""",
    **{
        kind: _SPREAD.format(how=how)
        for kind, how in {
            "one thread": "[work(X, n) for n in shares]",
            "threads": "list(ThreadPoolExecutor(2).map(work, [X, X], shares))",
            "joblib": "Parallel(2)(delayed(work)(X, n) for n in shares)",
        }.items()
    },
    "loader": """\
import torch
from torch.utils.data import DataLoader, TensorDataset

from pkg import helper


def fit(X, y):
    rows = TensorDataset(*(torch.tensor(a, dtype=torch.float32) for a in (X, y)))
    layers = torch.nn.Linear(X.shape[1], 64), torch.nn.Tanh(), torch.nn.Linear(64, 1)
    model = torch.nn.Sequential(*layers)
    optimizer = torch.optim.SGD(model.parameters(), 1e-2)
    loader = DataLoader(rows, 16, num_workers=2, multiprocessing_context="fork")
    for epoch in range(helper.UNITS // 10):
        optimizer.param_groups[0]["lr"] *= epoch < 10  # so that only the time differs
        for inputs, targets in loader:
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(inputs)[:, 0], targets).backward()
            optimizer.step()
    return model
""",
    # The model is traced once, so that a tenth more calls of `fit` are a tenth more work.
    "keras": """\
import functools

import keras

from pkg import helper


@functools.cache
def built(n_features):
    layers = [keras.Input((n_features,)), keras.layers.Dense(64, "relu"), keras.layers.Dense(1)]
    model = keras.Sequential(layers)
    model.compile(keras.optimizers.SGD(0.0), "mse")
    return model


def fit(X, y):
    for _ in range(helper.UNITS // 10):
        built(X.shape[1]).fit(X, y, batch_size=16, verbose=0)
    return lambda X: X[:, 0]
""",
    # Bound by memory: each unit makes 128 passes over 0.5 MB, in one place or along 8 MB.
    "memory": """\
import numpy as np

from pkg.helper import repeat

PARTS, STRIDE = np.ones((16, 65_536)), 0


def fit(X, y):
    def unit():
        for i in range(128):
            PARTS[i * STRIDE % 16] *= 1.0

    repeat(unit)
    return lambda X: X[:, 0]
""",
}
REQUIREMENTS = {
    "loader": ["torch==2.16.0"],
    "keras": ["keras==3.16.0", "tensorflow-cpu==2.22.1", "numpy<2.6"],
}


class Project:
    def __init__(self, folder: Path, training: str) -> None:
        self.folder = folder
        (folder / "src" / "pkg").mkdir(parents=True)
        self.write("src/pkg/__init__.py", "")
        self.write("src/pkg/train.py", TRAININGS[training])
        self.write("requirements.txt", "\n".join(REQUIREMENTS.get(training, ())))
        self.write(
            "study.toml",
            '[run]\ndataset = "bike"\nmodel = "mine"\n'
            '[models.mine]\ntrain = "pkg.train:fit"\nrequirements = ["-r requirements.txt"]\n'
            + "params = { epochs = 5 }\n"
            * (training == "numpy"),
        )
        self.plant()
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit()

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def plant(self, work: float = 0.0, sleep: float = 0.0) -> None:
        self.write("src/pkg/helper.py", _HELPER.format(units=round(100 * (1 + work)), sleep=sleep))

    def git(self, *arguments: str) -> None:
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
        subprocess.run(["git", *identity, *arguments], cwd=self.folder, check=True)

    def commit(self) -> None:
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=A change")


@contextmanager
def new_project(training: str) -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as folder:
        yield Project(Path(folder), training)


@contextmanager
def busy_loops() -> Iterator[None]:
    """Four, each in a session of its own as under `setsid`, which gives it a full share."""
    loop = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**6))"
    loops = [
        subprocess.Popen([sys.executable, "-c", loop], start_new_session=True) for _ in range(4)
    ]
    try:
        yield
    finally:
        for process in loops:
            process.kill()
            process.wait()
