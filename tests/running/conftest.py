import os
import shlex

import pytest

from bench.study.devices import gpus


@pytest.fixture
def nvidia_smi(tmp_path_factory, monkeypatch):
    """Puts a stand-in on PATH that lists GPUs which no framework can reach."""
    tool = tmp_path_factory.mktemp("tools") / "nvidia-smi"

    def install(*names, driver="580.65.06", compute="8.0", listing=""):
        """With no `compute`, it refuses to be asked for that, as old drivers do."""

        def rows(*more):
            cards = (", ".join([f"GPU-{i}a", name, driver, *more]) for i, name in enumerate(names))
            return f"echo {shlex.quote(chr(10).join(cards))}"

        tool.write_text(
            f'#!/bin/sh\ncase "$1" in\n-L) echo {shlex.quote(listing)};;\n'
            f"*=uuid,name,driver_version,compute_cap) {rows(compute) if compute else 'exit 2'};;\n"
            f"*=uuid,name,driver_version) {rows()};;\n*) exit 2;;\nesac\n"
        )
        tool.chmod(0o755)
        gpus.cache_clear()

    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    yield install
    gpus.cache_clear()
