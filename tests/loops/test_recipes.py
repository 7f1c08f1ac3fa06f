"""Each printed recipe, in its framework's own Python and without this package."""

import os
import subprocess
from pathlib import Path

import pytest

from bench.running.environments import build
from bench.running.process import THREAD_VARIABLES
from bench.running.progress import SILENT
from bench.study.backend import parse_backend


@pytest.mark.frameworks
@pytest.mark.parametrize("backend", ["keras", "keras-jax", "keras-torch", "torch"])
def test_a_recipe_trains_as_the_usual_loop_does(cli, tmp_path, backend):
    (tmp_path / "recipe.py").write_text(cli("recipe", "--backend", backend).out)
    checks = Path(__file__).with_name(f"{backend.partition('-')[0]}_checks.py")
    command = [build(parse_backend(backend), "cpu", SILENT), "-B", checks, "recipe.py"]
    env = os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {"PYTHONPATH": ""}
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
