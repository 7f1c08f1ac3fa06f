"""Whether a backend and its hardware have a precision."""

from bench.core.errors import Unavailable
from bench.running.machine import cpu_has_bf16
from bench.study.backend import Backend
from bench.study.devices import Gpu

_AMPERE = 8.0  # the first compute capability with TF32 and bf16


def require_precision(precision: str, backend: Backend, gpu: Gpu | None) -> None:
    """Without the hardware, a framework would ignore the request or emulate it, in silence."""
    if precision not in backend.abilities.precisions:
        raise Unavailable(f"it has no {precision}, only {', '.join(backend.abilities.precisions)}.")
    if precision == "float32":
        return
    if gpu and gpu.compute and gpu.compute < _AMPERE:
        raise Unavailable(
            f"{precision} needs compute capability {_AMPERE}, and the {gpu.name} has {gpu.compute}."
        )
    if not gpu and precision == "tf32":
        raise Unavailable("tf32 exists only on NVIDIA GPUs.")
    if not gpu and not cpu_has_bf16():
        raise Unavailable("this CPU has no bf16 instructions.")
