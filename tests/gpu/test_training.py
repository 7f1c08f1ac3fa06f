"""What a device computes is compared with `stock` on the CPU, which `verify` has proved."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from workers import INSTALLED, ROOT, rows, ways, worker

from backends.models import KerasModel, Network, TorchModel, TrainFunction

TOLERANCE = {"float32": 1e-4, "tf32": 3e-2, "bf16": 1e-1}
BRIEFLY = {"epochs": 3, "batch_size": 8, "epsilon": 1e-3}
SMOOTH = Network(hidden=(32, 16), activation="tanh", **BRIEFLY)
MODELS = {
    "networks": [
        SMOOTH,
        replace(SMOOTH, optimizer="sgd", learning_rate=0.01, momentum=0.9, weight_decay=0.01),
    ],
    "torch": [TorchModel(code=f"{ROOT}/examples/resnet/__init__.py:ResNet", **BRIEFLY)],
    "keras": [KerasModel(code=f"{ROOT}/examples/wide_deep.py:build", **BRIEFLY)],
}


def train_each(kind, *way):
    """Two seeds, since the second trial reuses what the first one recorded or compiled."""
    with worker(*way) as train:
        return [train(model, seed, verifying=True) for model in MODELS[kind] for seed in (0, 1)]


on_the_cpu = cache(lambda kind, backend: train_each(kind, backend, "stock", "cpu"))


@pytest.mark.parametrize(
    ("kind", "backend", "loop", "precision"), [(k, *way) for k in MODELS for way in ways(k)]
)
def test_it_learns_what_stock_does_on_the_cpu(device, kind, backend, loop, precision):
    trained = train_each(kind, backend, loop, device, precision)
    for found, expected in zip(trained, on_the_cpu(kind, backend), strict=True):
        error = np.abs(found.predicted - expected.predicted).max()
        assert error <= TOLERANCE[precision] * np.abs(expected.predicted).max()
        assert found.losses == pytest.approx(expected.losses, rel=TOLERANCE[precision])
    assert ("peak_gpu_mb" in trained[0].metrics) == (device == "gpu" and backend != "mxnet")


@pytest.mark.parametrize(
    "way", [way[:2] for way in ways("networks") if way[2] == "float32"], ids=str
)
def test_dropout_follows_the_seed_and_changes_in_each_epoch(device, way):
    still = replace(SMOOTH, dropout=0.5, optimizer="sgd", learning_rate=1e-12, epochs=4)
    with worker(*way, device) as train:
        first, _, again = (train(still, seed).losses for seed in (0, 1, 0))
    assert len({round(loss, 4) for loss in first}) == 4
    assert again == pytest.approx(first, rel=1e-5)


PENDING = {
    "torch": """
import torch

def fit(X, y, device, wait):
    product = matrix = torch.eye(SIZE, device=device)
    for _ in range(40):
        product = product @ matrix
    wait and product[0, 0].item()
    return lambda X: X[:, 0] * product[0, 0].item()
""",
    "jax": """
import jax

@jax.jit
def powers(matrix):
    return jax.lax.fori_loop(0, 40, lambda i, product: product @ matrix, matrix)[0, 0]

def fit(X, y, device, wait):
    product = powers(jax.numpy.eye(SIZE))
    wait and float(product)
    return lambda X: X[:, 0] * float(product)
""",
}


@pytest.mark.parametrize("framework", sorted(PENDING.keys() & INSTALLED.keys()))
def test_work_that_a_function_leaves_pending_is_on_the_clock(device, framework, tmp_path):
    size = 8192 if device == "gpu" else 512
    (tmp_path / "pending.py").write_text(PENDING[framework].replace("SIZE", str(size)))
    model = TrainFunction(code=f"{tmp_path}/pending.py:fit")
    with worker("python", "stock", device) as train:
        waited, left = (
            train(replace(model, params={"wait": wait}), data=rows()).metrics["train_s"]
            for wait in (True, False)
        )
    assert left > waited / 10  # launching alone takes under a hundredth


RECIPES = {"torch": "torch.loops.tuned", "keras-jax": "keras.loops.on_jax"}
RECIPES |= {"keras-torch": "keras.loops.on_torch", "keras": "keras.loops.on_tensorflow"}


@pytest.mark.parametrize("backend", sorted(RECIPES.keys() & INSTALLED.keys()))
def test_a_loop_trains_as_the_usual_one_does_there(device, backend, tmp_path):
    (recipe := tmp_path / "recipe.py").write_text(f"from backends.{RECIPES[backend]} import train")
    env = {"PYTHONPATH": str(ROOT), "DEVICE": "cuda" if device == "gpu" else "cpu"}
    env |= {"NVIDIA_TF32_OVERRIDE": "0", "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
    env |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
    command = [sys.executable, ROOT / f"tests/loops/{backend.partition('-')[0]}_checks.py", recipe]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
