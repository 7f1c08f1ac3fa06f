import os

import pytest
from support.processes import SMALL, faulty


@pytest.fixture
def listed_gpus(tmp_path):
    """An environment in which `nvidia-smi` lists two GPUs that no framework can reach."""
    (tool := tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\necho 'GPU-aa, One'; echo 'GPU-bb, Two'"
    )
    tool.chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    environment.pop("CUDA_VISIBLE_DEVICES", None)
    return environment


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
