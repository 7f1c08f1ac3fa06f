"""Putting every probe to every backend and loop, through the workers that trials use."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from backends.messages import Failure, Ready, Train
from backends.models import Model, Network
from bench.core.case import Case
from bench.core.labels import grouped
from bench.running.executor import Deployment, Executor
from bench.running.local import require_hardware
from bench.running.machine import this_machine, usable_cores
from bench.running.plan import make_plan
from bench.running.pool import WorkerPool
from bench.running.progress import SILENT, Progress
from bench.study.cases import backends_of, cases_of
from bench.study.study import Study
from bench.verification.agreement import STRESS_NETWORKS, estimator_probe, network_probe
from bench.verification.check import Check
from bench.verification.dropout import dropout_probe
from bench.verification.own_networks import LoopComparison
from bench.verification.probe import Probe
from bench.verification.tolerances import TOLERANCES

_PROBES = threading.Lock()  # so that a reference is computed once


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
    blank = Check.of(place, name)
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
        return blank.ended_by(reply)
    assert reply.predicted is not None
    judged = probe.judge(reply.predicted, TOLERANCES[place.precision])
    return replace(blank, deviation=judged.deviation, ok=not judged.fault, reason=judged.fault)


def _against_reference(
    known: Sequence[Case], deployment: Deployment, progress: Progress
) -> list[Check]:
    """The described networks and the fixed probes, on random rows."""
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


def _against_stock(study: Study, deployment: Deployment, progress: Progress) -> Iterator[Check]:
    """The user's own networks, on the study's first dataset."""
    plan = make_plan(study)
    own = [case for case in plan.cases if case.is_own_network]
    for model, cases in grouped(own, lambda case: case.model).items():
        cases = [same[0] for same in grouped(cases, lambda case: case.worker).values()]
        split = plan.job(plan.cases.index(cases[0]), 0).split
        with closing(WorkerPool(deployment, progress)) as pool:
            comparison = LoopComparison(pool, cases, split)
            for done, case in enumerate(cases, start=1):
                yield comparison.check(case)
                detail = f"{case.backend} {case.loop}"
                progress.update(f"Verifying {model}", done / len(cases), detail)


def verify(study: Study, progress: Progress = SILENT) -> list[Check]:
    """Checks each of the study's models that has something to compare with. Nothing is timed."""
    require_hardware(study.run)
    backends = backends_of(study)
    deployment = Deployment(
        backends=backends,
        machine=this_machine(),
        tree=study.tree,
        objects=study.objects,
        timeout_s=study.run.timeout,
    )
    cases = cases_of(study, backends)
    own = (
        _against_stock(study, deployment, progress) if any(c.is_own_network for c in cases) else ()
    )
    known = [c for c in cases if c.definition.takes_weights or estimator_probe(c.definition)]
    return [*own, *_against_reference(known, deployment, progress)]
