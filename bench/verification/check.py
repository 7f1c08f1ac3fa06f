"""The outcome of one comparison."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from backends.messages import Failure
from backends.protocol import Array
from bench.core.case import Case
from bench.core.privacy import without_places
from bench.core.trial import Status
from bench.running.executor import one_line

BATCH, EPOCHS, N_ROWS = 8, 4, 35  # 20 steps, with a last batch of 3 rows in every epoch
N_TEST = 64


@dataclass(frozen=True, kw_only=True)
class Check:
    backend: str
    loop: str
    device: str
    precision: str = "float32"
    threads: int
    model: str
    is_network: bool
    against: str | None = None  # the backend whose stock loop stands in for a reference
    deviation: float | None = None
    ok: bool = False
    status: Status = "ok"  # of the training itself
    reason: str | None = None

    @classmethod
    def of(cls, place: Case, model: str) -> Check:
        return cls(
            backend=place.backend,
            loop=place.loop,
            device=place.device,
            precision=place.precision,
            threads=place.threads,
            model=model,
            is_network=place.definition.has_loops,
        )

    @property
    def result(self) -> Literal["agrees", "differs", "unknown"]:
        return "agrees" if self.ok else "differs" if self.status == "ok" else "unknown"

    def ended_by(self, failure: Failure) -> Check:
        return replace(self, status=failure.status, reason=without_places(one_line(failure.reason)))


def deviation(expected: Array, predicted: Array) -> float:
    """The largest difference, over the largest value expected."""
    return float(np.abs(predicted - expected).max() / (np.abs(expected).max() or 1.0))
