"""Putting every probe to every backend and loop, through the workers that trials use."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from backends.models import Baseline, Network
from bench.running.local import require_hardware
from bench.running.machine import this_machine, usable_cores
from bench.running.progress import SILENT, Progress
from bench.running.station import Station, reason_of
from bench.store.records import Case, Status
from bench.study.cases import backends_of, cases_of
from bench.study.study import Study
from bench.verification.agreement import STRESS_NETWORKS, baseline_probe, network_probe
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
    deviation: float | None = None
    ok: bool = False
    status: Status = "ok"  # of the training itself
    reason: str | None = None


def _probes(
    place: Case, models: Mapping[str, Network | Baseline], early_epsilon: bool
) -> Iterator[tuple[str, Probe]]:
    for name, model in {**models, **(STRESS_NETWORKS if place.network else {})}.items():
        if isinstance(model, Baseline):
            probe = baseline_probe(model)
        else:
            with _PROBES:
                probe = network_probe(
                    model, in_order=place.loop == "stock", epsilon_before_correction=early_epsilon
                )
        if probe:
            yield name, probe
    if place.network:
        yield "dropout", dropout_probe()


def _check(station: Station, place: Case, blank: Check, probe: Probe) -> Check:
    arrays = {f"weight{i}": weight for i, weight in enumerate(probe.weights)}
    arrays |= {name: getattr(probe, name) for name in ("orders", "x_train", "y_train", "x_test")}
    request = {"case": blank.model, "seed": 0, "shuffle": False, "model": probe.model}
    reply, returned = station.ask(place, request, arrays | {"y_validation": np.empty(0)})
    if reply["status"] != "ok":
        return replace(blank, status=reply["status"], reason=reason_of(reply))
    judged = probe.judge(returned["predicted"])
    return replace(blank, deviation=judged.deviation, ok=not judged.fault, reason=judged.fault)


def verify(study: Study, progress: Progress = SILENT) -> list[Check]:
    """Checks the study's models, and the fixed probes, on random rows. Nothing is timed."""
    require_hardware(study.run)
    backends, machine = backends_of(study), this_machine()
    places: dict[tuple[str, str, str, int], tuple[Case, dict[str, Network | Baseline]]] = {}
    for case in cases_of(study, backends):
        model = case.network or case.baseline
        if isinstance(model, Network) or (model and baseline_probe(model)):
            key = case.backend, case.loop, case.device, case.threads
            places.setdefault(key, (case, {}))[1].setdefault(case.model, model)
    stations = {
        key: Station(backends, machine, progress, timeout_s=study.run.timeout) for key in places
    }
    finished: list[Check] = []
    total = sum(len(m) + (len(STRESS_NETWORKS) + 1) * bool(c.network) for c, m in places.values())

    def check_all(key: tuple[str, str, str, int]) -> list[Check]:
        (place, models), checks = places[key], []
        with stations[key] as station:
            early_epsilon = station.seat(place).greeting.get("epsilon_before_correction", False)
            for name, probe in _probes(place, models, early_epsilon):
                blank = Check(
                    backend=key[0], loop=key[1], device=key[2], threads=key[3], model=name
                )
                checks.append(_check(station, place, blank, probe))
                finished.append(checks[-1])
                progress.update("Verifying", len(finished) / total, f"{key[0]} {key[1]} {name}")
        return checks

    with ThreadPoolExecutor(min(len(usable_cores()), 8)) as pool:
        try:
            return [check for checks in pool.map(check_all, places) for check in checks]
        finally:
            for station in stations.values():
                station.kill()
