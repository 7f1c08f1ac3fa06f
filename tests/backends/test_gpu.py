from pathlib import Path

import pytest

import bench
from bench.study.devices import gpus
from bench.study.load import load_study
from bench.verification.verify import verify

pytestmark = pytest.mark.skipif(not gpus(), reason="needs an NVIDIA GPU")
each_backend = pytest.mark.parametrize(
    "backend", ["torch", "jax", "keras", "keras-jax", "keras-torch", "mxnet"]
)


@pytest.mark.parametrize("loop", ["stock", "tuned", "compiled"])
@each_backend
def test_every_loop_agrees_with_the_reference(backend, loop):
    if loop == "compiled" and backend not in ("keras", "torch"):
        pytest.skip("it has no such loop")
    checks = verify(load_study(backend=backend, loop=loop, model="all", device="gpu"))
    if checks[0].status == "unavailable":
        pytest.skip(checks[0].reason)
    assert [check for check in checks if not check.ok] == []


@pytest.mark.parametrize("example", ["resnet", "wide_deep"])
def test_the_users_own_network_trains_as_on_the_cpu(example):
    study = Path(__file__).parents[2] / "examples" / f"{example}.toml"
    checks = verify(load_study(study, device="cpu,gpu"))
    assert [check for check in checks if not check.ok] == []


@each_backend
def test_the_gpu_learns_what_the_cpu_does(backend, tmp_path):
    network = {"hidden": [32, 16], "activation": "tanh", "epochs": 3, "batch_size": 3}
    settings = {"dataset": "bike", "backend": backend, "device": "cpu,gpu", "repeats": 2}
    on_cpu, on_gpu = bench.run({"models": {"small": network}}, results=tmp_path, **settings).rows
    if on_gpu.status == "unavailable":
        pytest.skip(on_gpu.reason)
    assert (on_gpu.status, on_gpu.device) == ("ok", "cuda:0")
    assert on_gpu.rmse == pytest.approx(on_cpu.rmse, rel=1e-3)
    assert on_gpu.peak_gpu_mb > 0
