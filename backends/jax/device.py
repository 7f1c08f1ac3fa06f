"""JAX's settings and its GPU. Import this before JAX."""

import importlib.metadata
import os

os.environ["JAX_PLATFORMS"] = "cuda" if os.environ.get("BENCH_DEVICE") == "gpu" else "cpu"

import jax

from backends.precision import PRECISION

jax.config.update(
    "jax_default_matmul_precision", "tensorfloat32" if PRECISION == "tf32" else "highest"
)
jax.config.update("jax_enable_compilation_cache", False)


def _lifetime_peak_mb() -> float:
    return float((jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use", 0) / 2**20)


class JaxDevice:
    @staticmethod
    def is_cpu_build() -> bool:
        return not importlib.metadata.entry_points(group="jax_plugins")

    def _mark_peak(self) -> None:
        self._earlier_peak_mb = _lifetime_peak_mb()

    def peak_gpu_mb(self) -> float | None:
        """JAX cannot reset its peak, so one that an earlier case set says nothing of this one."""
        return peak if (peak := _lifetime_peak_mb()) > self._earlier_peak_mb else None
