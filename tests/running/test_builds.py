"""Which build each framework gets, for a stand-in `nvidia-smi` or another platform."""

import pytest

from bench.core.errors import BenchError, Unavailable
from bench.running import environments
from bench.study.backend import parse_backend
from bench.study.builds import Target, choose
from bench.study.devices import Gpu, gpus

pytestmark = pytest.mark.skipif(Target.platform != "linux-x86_64", reason="needs x86-64 Linux")

USUAL, CU126 = "torch===2.13.0", "--torch-backend=cu126"
MXNET, NO_KERNELS = "nvidia-cuda-nvrtc-cu11==11.8", "has no kernels"


@pytest.fixture(autouse=True)
def no_torch_index(monkeypatch):
    for name in ("UV_TORCH_BACKEND", "PIP_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)


def decision(backend):
    try:
        return " ".join(environments.choice_for(parse_backend(backend), gpus()[0]).ways[-1])
    except Unavailable as error:
        return str(error)


@pytest.mark.parametrize(
    ("card", "compute", "before_580", "since_580", "mxnet"),
    [
        ("Tesla V100-SXM2-16GB", "7.0", CU126, CU126, MXNET),
        ("Tesla T4", "7.5", CU126, USUAL, MXNET),
        ("NVIDIA A100-SXM4-40GB", "8.0", CU126, USUAL, MXNET),
        ("NVIDIA L4", "8.9", CU126, USUAL, MXNET),
        ("NVIDIA GeForce RTX 4090", "8.9", CU126, USUAL, MXNET),
        ("NVIDIA H100 80GB HBM3", "9.0", CU126, USUAL, NO_KERNELS),
        ("NVIDIA GeForce RTX 5090", "12.0", "needs driver 580", USUAL, NO_KERNELS),
    ],
)
def test_each_card_and_driver(nvidia_smi, card, compute, before_580, since_580, mxnet):
    for driver, torch in (("570.133.07", before_580), ("580.65.06", since_580)):
        nvidia_smi(card, driver=driver, compute=compute)
        assert torch in decision("torch==2.13.0")
        assert mxnet in decision("mxnet")
        for backend, build in (("jax", "jax[cuda12]=="), ("keras", "tensorflow[and-cuda]==")):
            assert build in decision(backend)
            assert ("cudnn-cu12<9.11" in decision(backend)) == ("V100" in card)


def test_the_release_decides_too(nvidia_smi):
    nvidia_smi("RTX 5090", driver="570.133.07", compute="12.0")
    assert decision("torch==2.11.0") == "torch==2.11.0 --torch-backend=cu128"
    assert decision("torch==2.9.1") == "torch===2.9.1"
    assert NO_KERNELS in decision("torch==2.6.0")
    assert "tensorflow 2.20.0 has no kernels" in decision("keras==3.11.3")
    nvidia_smi("Tesla T4", driver="470.256.02", compute="")
    assert "needs driver 525" in decision("jax")
    assert decision("torch==2.7.1") == "torch==2.7.1 --torch-backend=cu118"


def test_the_user_s_own_build_of_pytorch_overrules_the_table(nvidia_smi, monkeypatch):
    nvidia_smi("RTX 5090", driver="575.57.08", compute="12.0")
    assert decision("torch==2.13.0+cu129") == "torch==2.13.0+cu129 --torch-backend=cu129"
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "https://example.test/whl/cu129")
    assert decision("torch==2.13.0") == "torch==2.13.0 --torch-backend=cu129"


def test_doctor_shows_the_decision_and_installs_nothing(cli, nvidia_smi, tmp_path, monkeypatch):
    nvidia_smi("NVIDIA H100", driver="550.54.15", compute="9.0")
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    text = " ".join(cli("doctor", "--backend", "torch==2.12.0,mxnet==1.9.1").out.split())
    assert "torch 2.12.0 for CUDA 12.6 (about 3 GB to download)" in text
    assert "mxnet 1.9.1 has no kernels for the NVIDIA H100" in text
    assert "compute capability 9.0, driver 550" in text
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("platform", ["darwin-arm64", "linux-aarch64"])
def test_arm_gets_tensorflow_and_no_mxnet(platform):
    keras, mxnet = (parse_backend(name).requirements for name in ("keras", "mxnet"))
    assert choose(keras, Target(platform=platform)).ways[0][1].startswith("tensorflow==")
    with pytest.raises(Unavailable, match=f"no build for {platform}"):
        choose(mxnet, Target(platform=platform))


def test_a_model_s_own_choice_of_build_stands():
    assert choose(["tensorflow==2.20.0"], Target()).ways == (("tensorflow==2.20.0",),)
    assert choose(["jax[cuda13]"], Target(Gpu("", "L4", 580, 8.9))).ways == (("jax[cuda13]",),)


def test_a_cpu_run_takes_a_cuda_build_of_pytorch_last():
    assert choose(["torch==2.13.0"], Target()).ways == (
        ("torch==2.13.0+cpu",),
        ("torch==2.13.0", "--torch-backend=cpu"),
        ("torch==2.13.0",),
    )


@pytest.mark.parametrize(
    ("spec", "tensorflow"),
    [
        ("keras==3.0.5", "2.16.2"),
        ("keras==3.9.0", "2.19.1"),
        ("keras==3.9.0+tensorflow==2.18.0", "2.18.0"),
    ],
)
def test_tensorflow_follows_keras_or_is_pinned(spec, tensorflow):
    assert parse_backend(spec).requirements[1] == f"tensorflow-cpu=={tensorflow}"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("torch==2.3.1", "torch 2.4 or newer"),
        ("keras==2.15.0", "keras 3.0 or newer"),
        ("keras==3.9.0+tensorflow==2.15.0", "tensorflow 2.16 or newer"),
        ("keras==3.9.0+tensorflw==2.18.0", 'Did you mean "tensorflow"'),
        ("keras==3.9.0+tensorflow==new", "not a version"),
    ],
)
def test_a_pin_that_cannot_work_is_refused(spec, message):
    with pytest.raises(BenchError, match=message):
        parse_backend(spec)


def test_a_gpu_build_s_version_is_the_backend_s():
    assert parse_backend("mxnet").version_in({"python": "3.11", "mxnet-cu117": "1.9.1"}) == "1.9.1"


def test_the_latest_releases_need_cuda_13(nvidia_smi):
    old, new = (Target(Gpu("", "L4", driver, 8.9)) for driver in (570, 580))
    assert choose(["xgboost>=3.4"], old).ways == (("xgboost-cu12>=3.4",),)
    assert choose(["xgboost>=3.4"], new).ways == (("xgboost>=3.4",),)
    nvidia_smi("L4", driver="570.133.07", compute="8.9")
    assert "needs driver 580" in decision("torch")
    nvidia_smi("L4", compute="8.9")
    assert decision("torch") == "torch===2.16.0"
