"""What each backend would run in, found by starting it and installing nothing."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

from backends.messages import Failure
from backends.models import Estimator, Network
from bench.core.case import Case
from bench.running.executor import Deployment, Executor, one_line, versions_of
from bench.running.machine import this_machine
from bench.running.pool import WorkerPool
from bench.running.supervisor import NOT_INSTALLED
from bench.study.backend import Backend
from bench.study.devices import gpus


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    backend: str
    device: str
    status: str  # "ok", "absent" (not installed yet), "unavailable" or "failed"
    version: str | None = None
    python: str | None = None
    interpreter: str | None = None
    reason: str | None = None


def _diagnosis(executor: Executor, case: Case) -> Diagnosis:
    started, versions = executor.started(case), versions_of(executor, case)
    status, reason = "ok", started.own_environment
    if isinstance(reply := started.reply, Failure):
        status, reason = "absent" if NOT_INSTALLED in reply.reason else reply.status, reply.reason
    return Diagnosis(
        backend=case.backend,
        device=case.device,
        status=status,
        version=versions.version if versions else None,
        python=versions.packages["python"] if versions else None,
        interpreter=str(started.python) if started.python else None,
        reason=one_line(reason) or None,
    )


def diagnose(backends: Mapping[str, Backend]) -> list[Diagnosis]:
    network, estimator = Network(hidden=()), Estimator(code="sklearn.dummy.DummyRegressor")
    names = [gpu.name for gpu in gpus()]
    cards = [f"cuda:{names.index(name)}" for name in dict.fromkeys(names)]  # one of each model
    cases = [
        Case(
            dataset="",
            model="",
            backend=label,
            loop=backend.abilities.loops[0],
            device=device,
            # A worker that is to train a network proves, as it starts, that it can use its device.
            definition=network if network.trained_by in backend.abilities.trains else estimator,
        )
        for label, backend in backends.items()
        for device in ["cpu", *(cards if "gpu" in backend.abilities.devices else ())]
    ]
    deployment = Deployment(backends=backends, machine=this_machine())
    with closing(WorkerPool(deployment, install=False)) as pool:
        pool.start(cases)
        return [_diagnosis(pool, case) for case in cases]
