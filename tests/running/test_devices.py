import contextlib
import io
import json
import os
import sys

import pytest
from support.processes import SMALL, faulty

import bench
from bench.cli.main import main
from bench.running.machine import this_machine
from bench.study import cases
from bench.study.devices import Gpu, gpus


@pytest.fixture
def listed_gpus(nvidia_smi):
    nvidia_smi("One", "Two")
    return dict(os.environ)


def test_an_absent_gpu_is_refused_before_anything_is_installed(cli, tmp_path):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "BENCH_CACHE_DIR": str(tmp_path / "cache")}
    done = cli("run", "--device", "gpu", env=hidden)
    assert done.status == 2
    assert "--device cpu" in done.err
    assert not list(tmp_path.iterdir())
    auto = cli("run", "--device", "auto", "--dry-run", "--format", "json", env=hidden)
    assert {row["device"] for row in auto.rows} == {"cpu"}


def test_gpu_numbers_follow_the_visible_devices(cli, listed_gpus):
    assert "cuda:0 (One), cuda:1 (Two)" in cli("run", "--device", "cuda:2", env=listed_gpus).err
    narrowed = listed_gpus | {"CUDA_VISIBLE_DEVICES": "1"}
    assert "has cuda:0 (Two)." in cli("run", "--device", "cuda:1", env=narrowed).err


def test_a_gpu_adds_diamonds_and_leaves_baselines_on_the_cpu(cli, listed_gpus):
    rows = cli("run", "--device", "auto", "--dry-run", "--format", "json", env=listed_gpus).rows
    assert "diamonds" in {row["dataset"] for row in rows}
    assert all((row["device"] == "cpu") == (row["backend"] == "sklearn") for row in rows)


def test_a_gpu_case_never_runs_on_the_cpu(cli, listed_gpus):
    arguments = (*SMALL, *faulty("Steady"), "--device", "cpu,gpu", "--format", "json")
    on_cpu, on_gpu = cli("run", *arguments, env=listed_gpus).rows
    assert on_cpu["status"] == "ok"
    assert on_gpu["status"] != "ok"
    assert "cannot use the GPU" in on_gpu["reason"]
    assert "on the cpu" in on_gpu["reason"]


@pytest.mark.parametrize("command", ["run", "verify"])
def test_a_gpu_command_that_trained_no_network_exits_1(command, nvidia_smi, tmp_path, monkeypatch):
    """Even though a default backend is excused for being unavailable, and the baseline is fine."""
    (tmp_path / "none.py").write_text(
        "from backends.protocol import Unsupported\n"
        "def NoKernels(task): raise Unsupported('no kernels for this GPU')\n"
    )
    nvidia_smi("One")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cases, "DEFAULT_BACKENDS", ("none.py:NoKernels", "sklearn"))
    small = ["--dataset", "horsepower", "--repeats", "1"] if command == "run" else []
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = main(
            [command, *small, "--model", "wide,linear", "--device", "gpu", "--format=json"]
        )
    assert {row["status"] for row in json.loads(out.getvalue())["rows"]} == {"ok", "unavailable"}
    assert status == 1


def test_mig_slices_of_different_sizes_are_different_machines(nvidia_smi, monkeypatch):
    listing = """GPU 0: T4 (UUID: GPU-0a)
GPU 1: A100 (UUID: GPU-1a)
  MIG 3g.20gb     Device  0: (UUID: MIG-big)
  MIG 1g.5gb      Device  1: (UUID: MIG-small)"""
    nvidia_smi("T4", "A100", listing=listing)
    assert [gpu.uuid for gpu in gpus()] == ["GPU-0a", "MIG-big", "MIG-small"]
    for visible, size in (("MIG-big", "3g.20gb"), ("MIG-small", "1g.5gb"), ("1", "3g.20gb")):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        gpus.cache_clear()
        assert this_machine().name.endswith(f"cores, A100 (MIG {size})")


@pytest.mark.parametrize("compute", ["", "[N/A]"])
def test_a_gpu_is_found_though_its_compute_capability_is_not_told(nvidia_smi, compute):
    nvidia_smi("Tesla T4", driver="470.256.02", compute=compute)
    assert gpus() == (Gpu("GPU-0a", "Tesla T4", 470, None),)


def test_windows_is_pointed_to_wsl(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    assert main(["run"]) == 2
    assert "WSL" in capsys.readouterr().err
    with pytest.raises(bench.BenchError, match="WSL"):
        bench.run()


@pytest.mark.parametrize(
    ("visible", "names"),
    [("2,0", ["C", "A"]), ("GPU-1,0", ["B", "A"]), ("1,7,0", ["B"]), ("-1", [])],
)
def test_gpus_are_numbered_in_the_order_that_makes_them_visible(
    nvidia_smi, monkeypatch, visible, names
):
    nvidia_smi("A", "B", "C")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [gpu.name for gpu in gpus()] == names


@pytest.mark.slow
def test_a_function_chooses_its_own_precision_and_shares_the_gpu(cli, tmp_path):
    (tmp_path / "m.py").write_text(
        "from os import environ\n"
        "assert 'NVIDIA_TF32_OVERRIDE' not in environ\n"
        "assert environ['XLA_PYTHON_CLIENT_PREALLOCATE'] == 'false'\n"
        "assert environ['TF_FORCE_GPU_ALLOW_GROWTH'] == 'true'\n"
        "def fit(X, y):\n    return lambda X: X[:, 0]\n"
    )
    assert cli("run", "--train", "m.py:fit", "--dataset", "horsepower", "--repeats", 1).status == 0
