"""Each printed recipe, in its framework's own Python and without this package."""

import os
import subprocess
from pathlib import Path

import pytest

from bench.running.environments import build
from bench.running.process import THREAD_VARIABLES
from bench.running.progress import SILENT
from bench.study.backend import parse_backend

pytestmark = pytest.mark.frameworks


@pytest.fixture
def check(cli, tmp_path):
    def run(backend, file, *names):
        (tmp_path / "recipe.py").write_text(cli("recipe", "--backend", backend).out)
        python = build(parse_backend(backend), "cpu", SILENT)
        command = [python, "-B", Path(__file__).with_name(file), "recipe.py", *names]
        env = os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {"PYTHONPATH": ""}
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, env=env, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr[-2000:]

    return run


@pytest.mark.parametrize("backend", ["keras", "keras-jax", "keras-torch", "torch"])
def test_a_recipe_trains_as_the_usual_loop_does(check, backend):
    check(backend, f"{backend.partition('-')[0]}_checks.py")


@pytest.mark.parametrize("backend", ["keras", "keras-jax", "torch"])
def test_a_recipes_gpu_path_is_traced(check, backend):
    check(backend, "without_a_gpu.py", f"check_{backend.replace('-', '_')}")
