from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from backends.seeding import initial_weights
from bench.study.load import load_study
from bench.verification.agreement import STRESS_NETWORKS
from bench.verification.reference import Reference
from bench.verification.verify import verify

pytestmark = pytest.mark.frameworks

ROOT = Path(__file__).parents[2]
PLANTED = ROOT / "tests/support/planted.py"


@pytest.mark.parametrize(
    ("backend", "loop"),
    [
        *(
            (name, loop)
            for name in ("keras", "torch", "mxnet", "jax")
            for loop in ("stock", "tuned")
        ),
        ("keras", "compiled"),
        ("keras-jax", "tuned"),
        ("keras-torch", "tuned"),
        ("torch", "compiled"),
        (f"{ROOT}/examples/autograd_backend.py:Autograd", "tuned"),
    ],
    ids=lambda value: Path(value).name,
)
def test_every_loop_agrees_with_the_reference(backend, loop, monkeypatch):
    # The fixed probes cover every loss and optimiser. Large layers take other paths in some loops.
    models = "relu-funnel,wide" if loop == "tuned" and "keras" not in backend else "relu-funnel"
    probes = {} if loop == "compiled" else STRESS_NETWORKS  # each takes ten seconds to compile
    monkeypatch.setattr("bench.verification.verify.STRESS_NETWORKS", probes)
    checks = verify(load_study(backend=backend, loop=loop, model=models, dataset="bike"))
    assert {"relu-funnel", "dropout", *probes} <= {check.model for check in checks}
    assert [check for check in checks if not check.ok] == []
    assert max(check.deviation for check in checks) <= 1e-5


@pytest.mark.parametrize(
    ("mistake", "caught_by"),
    [
        ("Sound", None),
        ("HalvedLoss", "sgd-squared"),
        ("DecoupledDecay", "sgd-squared"),
        ("BiasesExempt", "sgd-squared"),
        ("BroadcastTarget", "relu-funnel"),
        ("DroppedLastBatch", "relu-funnel"),
        ("LeakingWarmUp", "relu-funnel"),
        ("WrongRate", "dropout"),
        ("Unscaled", "dropout"),
        ("StaleMask", "dropout"),
        ("DropsAtPrediction", "dropout"),
    ],
)
def test_a_planted_mistake_is_caught(mistake, caught_by):
    study = load_study(backend=f"{PLANTED}:{mistake}", model="relu-funnel")
    checks = verify(study)
    assert {check.status for check in checks} == {"ok"}  # wrong, and not merely broken
    failed = {check.model for check in checks if not check.ok}
    assert caught_by in failed if caught_by else not failed


def test_the_command_exits_1_only_on_a_failure(cli):
    done = cli("verify", "--backend", "sklearn", "--format", "json")
    assert (done.status, [row["model"] for row in done.rows]) == (0, ["linear", "mean"])
    done = cli("verify", "--backend", f"{PLANTED}:HalvedLoss", "--model", "relu-funnel")
    assert done.status == 1
    assert "WRONG" in done.out


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
@pytest.mark.parametrize("loss", ["squared", "half-squared", "absolute"])
def test_the_references_gradients_match_finite_differences(activation, loss):
    network = replace(STRESS_NETWORKS["sgd-squared"], activation=activation, loss=loss)
    random = np.random.RandomState(0)
    x, y = random.randn(7, 3), random.randn(7)
    weights = [w + 0.1 * random.randn(*w.shape) for w in initial_weights(network, 3, 0)]
    direction = [random.randn(*w.shape) for w in weights]

    def objective(step):
        moved = [w + step * d for w, d in zip(weights, direction, strict=True)]
        e = Reference(network, moved).predict(x) - y
        value = {"squared": e**2, "half-squared": e**2 / 2, "absolute": abs(e)}[loss].mean()
        return value + network.weight_decay / 2 * sum((w**2).sum() for w in moved)

    gradients = Reference(network, weights).gradients(x, y)
    slope = sum((g * d).sum() for g, d in zip(gradients, direction, strict=True))
    assert slope == pytest.approx((objective(1e-7) - objective(-1e-7)) / 2e-7, rel=1e-5)
