"""Which devices a study means, and whether they are there."""

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from bench.core.errors import BenchError, suggest


@dataclass(frozen=True)
class Gpu:
    uuid: str
    name: str


@cache
def gpus() -> tuple[Gpu, ...]:
    """NVIDIA GPUs as `nvidia-smi` numbers them, narrowed by CUDA_VISIBLE_DEVICES."""
    command = ["nvidia-smi", "--query-gpu=uuid,name", "--format=csv,noheader"]
    try:
        lines = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return ()
    found = [Gpu(*line.split(", ", 1)) for line in lines.stdout.splitlines() if ", " in line]
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return tuple(found)
    chosen = []
    for entry in filter(None, map(str.strip, visible.split(","))):
        if entry.startswith("MIG-") and found:  # a slice of a GPU, which the query does not list
            chosen.append(Gpu(entry, f"{found[0].name} (MIG)"))
        chosen += [g for i, g in enumerate(found) if entry == str(i) or g.uuid.startswith(entry)]
    return tuple(chosen)


def resolve_device(name: str) -> str:
    """To "cpu" or "cuda:N"."""
    name = name.lower()
    if name == "auto":
        name = "gpu" if gpus() else "cpu"
    if name in ("gpu", "cuda"):
        return "cuda:0"
    if found := re.fullmatch(r"(?:cuda|gpu):(\d+)", name):
        return f"cuda:{int(found[1])}"
    if name != "cpu":
        hint = suggest(name, ["cpu", "gpu", "cuda", "cuda:0", "auto"])
        raise BenchError(f'Unknown device "{name}". {hint}')
    return name


def wants_gpu(names: Iterable[str]) -> bool:
    return any(resolve_device(name) != "cpu" for name in names)


def kind_of(device: str) -> str:
    return "cpu" if device == "cpu" else "gpu"


def find_gpu(device: str, offset: int = 0) -> Gpu:
    """The GPU of "cuda:N", or the one `offset` places after it."""
    index, found = int(device.partition(":")[2]) + offset, gpus()
    if not found:
        hidden = "CUDA_VISIBLE_DEVICES" in os.environ
        raise BenchError(
            "No NVIDIA GPU was found. Use --device cpu (or auto), or check that `nvidia-smi` "
            f"lists one{' and that CUDA_VISIBLE_DEVICES does not hide it' if hidden else ''}."
        )
    if index >= len(found):
        there = ", ".join(f"cuda:{i} ({gpu.name})" for i, gpu in enumerate(found))
        why = ", and each job needs a GPU of its own" if offset else ""
        raise BenchError(f"There is no cuda:{index}{why}. This machine has {there}.")
    return found[index]
