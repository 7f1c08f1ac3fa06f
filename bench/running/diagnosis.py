"""What each backend would run in, found by starting it and installing nothing."""

from collections.abc import Iterable
from dataclasses import dataclass

from bench.running.progress import SILENT
from bench.running.seat import Seat
from bench.running.station import START_UP_NETWORK, reason_of
from bench.running.worker import Launch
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


def diagnose(backends: Iterable[Backend]) -> list[Diagnosis]:
    devices = {"cpu": None, "cuda:0": gpus()[0].uuid} if gpus() else {"cpu": None}
    seats = []
    found = []
    try:
        for backend in backends:
            for device, gpu in devices.items():
                if gpu is None or "gpu" in backend.abilities.devices:
                    launch = Launch(
                        backend=backend,
                        loop=backend.abilities.loops[0],
                        threads=1,
                        gpu=gpu,
                        start_up=[START_UP_NETWORK] if gpu else [],
                    )
                    seats.append((device, Seat(launch, SILENT, None, install=False)))
        for device, seat in seats:
            seat.wait()
            backend, packages = seat.launch.backend, seat.greeting.get("packages", {})
            found.append(
                Diagnosis(
                    backend=backend.label,
                    device=device,
                    status=seat.greeting["status"],
                    version=packages.get(backend.package),
                    python=packages.get("python"),
                    interpreter=str(seat.worker.python) if seat.worker else None,
                    reason=None if packages else reason_of(seat.greeting),
                )
            )
    finally:
        for _, seat in seats:
            seat.close()
    return found
