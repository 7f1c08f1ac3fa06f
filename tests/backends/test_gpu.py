from pathlib import Path

import pytest

import bench
from bench.core.errors import Unavailable
from bench.running.environments import choice_for
from bench.running.precision import require_precision
from bench.study.backend import parse_backend
from bench.study.devices import gpus
from bench.study.load import load_study
from bench.verification.verify import verify

pytestmark = pytest.mark.skipif(not gpus(), reason="needs an NVIDIA GPU")
each_backend = pytest.mark.parametrize(
    "backend", ["torch", "jax", "keras", "keras-jax", "keras-torch", "mxnet"]
)


def skip_what_cannot_exist(backend, precision="float32"):
    """Any other reason for not training, a failed proof included, fails the test."""
    try:
        choice_for(parse_backend(backend), gpus()[0])
        require_precision(precision, parse_backend(backend), gpus()[0])
    except Unavailable as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("precision", ["float32", "tf32", "bf16"])
@pytest.mark.parametrize("loop", ["stock", "tuned", "compiled"])
@each_backend
def test_every_loop_agrees_with_the_reference(backend, loop, precision):
    can = parse_backend(backend).abilities
    if loop not in can.loops or precision not in can.precisions:
        pytest.skip("it has no such loop or precision")
    skip_what_cannot_exist(backend, precision)
    settings = {"backend": backend, "loop": loop, "precision": precision}
    checks = verify(load_study(**settings, model="all", device="gpu"))
    assert [check for check in checks if not check.ok] == []


@pytest.mark.parametrize("example", ["resnet", "wide_deep"])
def test_the_users_own_network_trains_as_on_the_cpu(example):
    study = Path(__file__).parents[2] / "examples" / f"{example}.toml"
    checks = verify(load_study(study, device="cpu,gpu"))
    assert [check for check in checks if not check.ok] == []


@each_backend
def test_the_gpu_learns_what_the_cpu_does(backend, tmp_path):
    skip_what_cannot_exist(backend)
    network = {"hidden": [32, 16], "activation": "tanh", "epochs": 3, "batch_size": 3}
    settings = {"dataset": "bike", "backend": backend, "device": "cpu,gpu", "repeats": 2}
    on_cpu, on_gpu = bench.run({"models": {"small": network}}, results=tmp_path, **settings).rows
    assert (on_gpu.status, on_gpu.device) == ("ok", "cuda:0")
    assert on_gpu.rmse == pytest.approx(on_cpu.rmse, rel=1e-3)
    assert on_gpu.peak_gpu_mb is None if backend == "mxnet" else on_gpu.peak_gpu_mb > 0
