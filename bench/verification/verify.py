"""Putting every probe to every backend and loop, through the workers that trials use."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace

from backends.messages import Failure, Ready, Train
from backends.models import Model, Network
from bench.core.case import Case
from bench.core.labels import grouped
from bench.core.privacy import without_places
from bench.core.trial import Status
from bench.running.executor import Deployment, Executor, one_line
from bench.running.local import require_hardware
from bench.running.machine import this_machine, usable_cores
from bench.running.pool import WorkerPool
from bench.running.progress import SILENT, Progress
from bench.study.cases import backends_of, cases_of
from bench.study.study import Study
from bench.verification.agreement import STRESS_NETWORKS, estimator_probe, network_probe
from bench.verification.dropout import dropout_probe
from bench.verification.probe import Probe

_PROBES = threading.Lock()  # so that a reference is computed once


@dataclass(frozen=True, kw_only=True)
class Check:
    backend: str
    loop: str
    device: str
    threads: int
    model: str
    is_network: bool
    deviation: float | None = None
    ok: bool = False
    status: Status = "ok"  # of the training itself
    reason: str | None = None


def _probes(
    place: Case, models: Mapping[str, Model], early_epsilon: bool
) -> Iterator[tuple[str, Probe]]:
    networks = place.definition.takes_weights
    for name, model in {**models, **(STRESS_NETWORKS if networks else {})}.items():
        if isinstance(model, Network):
            with _PROBES:
                in_order = place.loop == "stock"
                probe = network_probe(
                    model, in_order=in_order, epsilon_before_correction=early_epsilon
                )
            yield name, probe
        elif closed_form := estimator_probe(model):
            yield name, closed_form
    if networks:
        yield "dropout", dropout_probe()


def _check(executor: Executor, place: Case, name: str, probe: Probe) -> Check:
    blank = Check(
        backend=place.backend,
        loop=place.loop,
        device=place.device,
        threads=place.threads,
        model=name,
        is_network=probe.model.has_loops,
    )
    request = Train(
        case=name,
        model=probe.model,
        seed=0,
        x_fit=probe.x_train,
        y_fit=probe.y_train,
        n_train=len(probe.y_train),
        x_test=probe.x_test,
        shuffle=False,
        weights=tuple(probe.weights),
        orders=probe.orders,
    )
    reply = executor.train(place, request, lambda pause: None)
    if isinstance(reply, Failure):
        return replace(blank, status=reply.status, reason=without_places(one_line(reply.reason)))
    assert reply.predicted is not None
    judged = probe.judge(reply.predicted)
    return replace(blank, deviation=judged.deviation, ok=not judged.fault, reason=judged.fault)


def verify(study: Study, progress: Progress = SILENT) -> list[Check]:
    """Checks the study's models, and the fixed probes, on random rows. Nothing is timed."""
    require_hardware(study.run)
    backends = backends_of(study)
    deployment = Deployment(
        backends=backends,
        machine=this_machine(),
        tree=study.tree,
        objects=study.objects,
        timeout_s=study.run.timeout,
    )
    known = (
        c
        for c in cases_of(study, backends)
        if c.definition.takes_weights or estimator_probe(c.definition)
    )
    places = list(grouped(known, lambda case: case.worker).values())
    pools = [WorkerPool(deployment, progress) for _ in places]
    finished: list[Check] = []
    fixed = len(STRESS_NETWORKS) + 1
    total = sum(
        len({c.model for c in same}) + fixed * same[0].definition.takes_weights for same in places
    )

    def check_all(cases: Sequence[Case], pool: WorkerPool) -> list[Check]:
        place, checks = cases[0], []
        models = {
            name: same[0].definition for name, same in grouped(cases, lambda c: c.model).items()
        }
        with closing(pool):
            ready = pool.started(place).reply
            early_epsilon = isinstance(ready, Ready) and ready.epsilon_before_correction
            for name, probe in _probes(place, models, early_epsilon):
                checks.append(_check(pool, place, name, probe))
                finished.append(checks[-1])
                detail = f"{place.backend} {place.loop} {name}"
                progress.update("Verifying", len(finished) / total, detail)
        return checks

    with ThreadPoolExecutor(min(len(usable_cores()), 8)) as threads:
        try:
            return [check for checks in threads.map(check_all, places, pools) for check in checks]
        finally:
            for pool in pools:
                pool.kill()
