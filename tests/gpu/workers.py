"""Workers in this Python, started without the harness."""

import os
import re
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from backends import wire
from backends.inputs import InputColumn
from backends.messages import Failure, Pause, StartUp, Train

ROOT = Path(__file__).parents[2]


def _declared(file):
    block = re.search(r"# /// script\n(.*?)# ///", file.read_text(), re.DOTALL)[1]
    return tomllib.loads(re.sub(r"(?m)^#", "", block))["tool"]["bench"] | {"file": str(file)}


ADAPTERS = {
    file.parent.name + file.stem.removeprefix("adapter").replace("_", "-"): _declared(file)
    for file in sorted(ROOT.glob("backends/*/adapter*.py"))
}
INSTALLED = {k: v for k, v in ADAPTERS.items() if all(map(find_spec, v.get("imports", ())))}


def ways(kind):
    """Each installed backend that trains this kind of model, in each loop and precision."""
    return [
        (name, loop, precision)
        for name, adapter in INSTALLED.items()
        if kind in adapter.get("trains", ["networks"])
        for loop in adapter["loops"]
        for precision in adapter.get("precisions", ["float32"])
    ]


def with_a_category():
    data = rows()
    data |= {name: np.c_[data[name], data[name][:, 0] > 0] for name in ("x_fit", "x_test")}
    numbers = (InputColumn(f"x{place}", place) for place in range(12))
    return data | {"columns": (*numbers, InputColumn("sign", 12, 2))}


def rows(n_rows=75, n_features=12):
    x = np.random.RandomState(0).standard_normal((n_rows + 64, n_features)).astype(np.float32)
    y = 1 + x[:, 0] + np.sin(2 * x[:, 1]) - x[:, 2] * x[:, 3]
    return {"x_fit": x[:n_rows], "y_fit": y[:n_rows], "n_train": n_rows, "x_test": x[n_rows:]}


@contextmanager
def worker(backend, loop, device, precision="float32"):
    """Gives a function that trains a model there, on rows in their order."""
    adapter = ADAPTERS[backend]
    settings = {"BENCH_LOOP": loop, "BENCH_DEVICE": device, "BENCH_PRECISION": precision}
    settings |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
    settings |= {"OMP_NUM_THREADS": "1"} | ({"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {})
    command = [sys.executable, "-c", "from backends.worker import main; main()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | settings, **pipes) as process:

        def ask(message):
            wire.send(process.stdin, message)
            while isinstance(reply := wire.receive(process.stdout), Pause):
                wire.send(process.stdin, reply)
            assert not isinstance(reply, Failure), reply.reason
            return reply

        def train(model, seed=0, data=None, **options):
            data = data or (with_a_category() if model.code else rows())
            orders = np.tile(np.arange(data["n_train"], dtype=np.int32), (model.epochs or 0, 1))
            options = {"shuffle": False, "orders": orders, **data, **options}
            return ask(Train(case=repr(model), model=model, seed=seed, **options))

        where = {"adapter_file": adapter["file"], "adapter_class": adapter["class"]}
        ask(StartUp(**where, loop=loop, device=device, threads=1))
        yield train
