"""PyTorch's settings and its GPU."""

import os
import tempfile

import torch

from backends.precision import PRECISION

# The worker deletes its temporary folder, so compiling leaves nothing behind.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
os.environ["TORCHINDUCTOR_FORCE_DISABLE_CACHES"] = "1"  # so that every case compiles cold
if hasattr(getattr(torch.compiler, "config", None), "force_disable_caches"):
    torch.compiler.config.force_disable_caches = True  # newer releases have read the variable
torch.set_float32_matmul_precision("high" if PRECISION == "tf32" else "highest")
torch.backends.cudnn.allow_tf32 = PRECISION == "tf32"


class TorchDevice:
    _gpu: bool

    @staticmethod
    def is_cpu_build() -> bool:
        return not torch.backends.cuda.is_built()

    def synchronize(self) -> None:
        if self._gpu:
            torch.cuda.synchronize()

    def _mark_peak(self) -> None:
        if self._gpu:
            torch.cuda.reset_peak_memory_stats()

    def peak_gpu_mb(self) -> float:
        return float(torch.cuda.max_memory_reserved() / 2**20)  # counts CUDA graphs' pools
