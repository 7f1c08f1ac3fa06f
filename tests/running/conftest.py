import os

import pytest

from bench.study.devices import gpus


@pytest.fixture
def nvidia_smi(tmp_path_factory, monkeypatch):
    """Puts a stand-in on PATH that lists GPUs which no framework can reach."""
    tool = tmp_path_factory.mktemp("tools") / "nvidia-smi"

    def install(*names):
        lines = (f"GPU-{i}a, {name}" for i, name in enumerate(names))
        tool.write_text("#!/bin/sh\n" + "".join(f"echo '{line}'\n" for line in lines))
        tool.chmod(0o755)
        gpus.cache_clear()

    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    yield install
    gpus.cache_clear()
