import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.processes import FAULTY, SMALL, faulty

from backends import precision
from backends.protocol import Unsupported
from bench.core.errors import Unavailable
from bench.running import environments
from bench.running import precision as hardware
from bench.running.machine import cpu_has_bf16
from bench.running.progress import SILENT
from bench.study.backend import parse_backend
from bench.study.devices import Gpu
from bench.study.load import load_study
from bench.verification.verify import verify

T4, A100 = Gpu("", "T4", 580, 7.5), Gpu("", "A100", 580, 8.0)


@pytest.mark.parametrize(
    ("name", "backend", "gpu", "reason"),
    [
        ("tf32", "torch", None, "only on NVIDIA GPUs"),
        ("bf16", "torch", None, "no bf16 instructions"),
        ("tf32", "torch", T4, "the T4 has 7.5"),
        ("bf16", "jax", T4, "the T4 has 7.5"),
        ("bf16", "mxnet", A100, "it has no bf16"),
    ],
)
def test_what_lacks_a_precision_is_unavailable(name, backend, gpu, reason, monkeypatch):
    monkeypatch.setattr(hardware, "cpu_has_bf16", lambda: False)
    hardware.require_precision(name, parse_backend("torch"), A100)
    with pytest.raises(Unavailable, match=reason):
        hardware.require_precision(name, parse_backend(backend), gpu)


def test_an_adapter_that_declares_no_precision_has_only_float32(cli):
    options = ("--precision", "float32,bf16", "--repeats", 1, "--format", "json")
    rows = cli("run", *SMALL, *faulty("Steady"), *options).rows
    assert {row["precision"]: row["status"] for row in rows} == {
        "float32": "ok",
        "bf16": "unavailable",
    }


def test_declaring_a_precision_does_not_prove_it(monkeypatch):
    monkeypatch.setattr(precision, "PRECISION", "bf16")
    with pytest.raises(Unsupported, match="computes in float32"):
        precision.prove_precision(object())


def test_tf32_shows_in_a_product():
    def with_ten_bits(a, b):
        return (a.view(np.uint32) & 0xFFFFE000).view(np.float32) @ b

    assert precision.of_products(np.matmul) == "float32"
    assert precision.of_products(with_ten_bits) == "tf32"


@pytest.mark.frameworks
@pytest.mark.skipif(not cpu_has_bf16(), reason="needs bf16 instructions")
@pytest.mark.parametrize("backend", ["torch", "jax", "keras"])
def test_bf16_is_close_to_the_reference_and_is_not_float32(backend):
    checks = verify(load_study(backend=backend, model="tanh-dropout", precision="bf16"))
    assert [check for check in checks if not check.ok] == []
    assert min(check.deviation for check in checks) > 1e-4


@pytest.mark.skipif(not cpu_has_bf16(), reason="needs bf16 instructions")
def test_a_case_whose_precision_is_not_proved_is_unavailable(cli, tmp_path):
    block = '# /// script\n# [tool.bench]\n# precisions = ["float32", "bf16"]\n# ///\n'
    (tmp_path / "mine.py").write_text(block + FAULTY.read_text())
    options = ("--backend", "mine.py:Steady", "--precision", "bf16", "--format", "json")
    (row,) = cli("run", *SMALL, *options).rows
    assert row["status"] == "unavailable"
    assert "computes in float32" in row["reason"]


@pytest.mark.frameworks
def test_jax_takes_every_product_in_bf16_the_backward_ones_too():
    script = """
import jax, numpy as np
from backends.inputs import Inputs
from backends.jax.network import Dense
from backends.models import Network
from backends.protocol import Task
from backends.seeding import initial_weights
network, x = Network(hidden=(8, 8)), np.ones((4, 3), np.float32)
loss = Dense(Task(model=network, n_rows=4, inputs=Inputs(3)))._loss
traced = jax.make_jaxpr(jax.grad(loss))(initial_weights(network, 3, 0), x, x[:, 0], None)
products = [step for step in traced.eqns if step.primitive.name == "dot_general"]
assert len(products) >= 8
assert {str(v.aval.dtype) for p in products for v in p.invars} == {"bfloat16"}
"""
    python = environments.build(parse_backend("jax"), "cpu", SILENT)
    settings = {"cwd": Path(__file__).parents[2], "env": os.environ | {"BENCH_PRECISION": "bf16"}}
    assert subprocess.run([python, "-B", "-c", script], **settings).returncode == 0
