import subprocess
import sys

import pytest

from bench.running.environments import build, lacking
from bench.running.machine import cpu_has_bf16
from bench.running.progress import SILENT
from bench.study.backend import parse_backend


def test_the_compiled_recipe_is_the_tuned_one_with_its_switch_on(cli):
    tuned, compiled = (
        cli("recipe", "--backend", "torch", "--loop", loop).out for loop in ("tuned", "compiled")
    )
    changed = set(compiled.splitlines()) - set(tuned.splitlines())
    assert [line.partition("  #")[0] for line in changed] == ["COMPILED = True"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--backend", "mxnet"], "These do: keras, keras-jax"),
        (["--backend", "keras-jax", "--loop", "compiled"], "It has stock and tuned."),
        ([], "--backend"),
    ],
)
def test_a_recipe_that_does_not_exist_is_a_bad_request(cli, arguments, message):
    done = cli("recipe", *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.frameworks
@pytest.mark.skipif(not cpu_has_bf16(), reason="needs bf16 instructions")
def test_a_recipe_trains_in_its_precision(cli, tmp_path):
    (script := tmp_path / "recipe.py").write_text(
        cli("recipe", "--backend", "torch", "--precision", "bf16").out + "model = nn.Linear(3, 1)\n"
        "model.register_forward_hook(lambda layer, x, y: print(y.dtype))\n"
        "train(model, np.ones((4, 3)), np.ones(4), epochs=1, batch_size=4)\n"
    )
    torch = parse_backend("torch")
    python = build(torch, "cpu", SILENT) if lacking(torch) else sys.executable
    assert subprocess.check_output([python, script], text=True) == "torch.bfloat16\n"
