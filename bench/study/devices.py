"""Which devices a study means, and whether they are there."""

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from bench.core.errors import BenchError, suggest

_CARD = re.compile(r"^(\S+), ([^,\n]+)(?:, (\d+)[\d.]*)?(?:, (\d+\.\d+))?", re.MULTILINE)
_SLICE = re.compile(r"^\s+MIG (\S+)\s+Device\s+\d+: \(UUID: (\S+)\)", re.MULTILINE)


@dataclass(frozen=True)
class Gpu:
    uuid: str
    name: str
    driver: int | None = None  # its major version
    compute: float | None = None  # its compute capability, which drivers before 510 do not tell


def _nvidia_smi(*arguments: str) -> str:
    try:
        command = ["nvidia-smi", *arguments]
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return ""


def _cards() -> list[Gpu]:
    query, plain = "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"
    listed = _nvidia_smi(f"{query},compute_cap", plain) or _nvidia_smi(query, plain)
    return [
        Gpu(uuid, name, int(driver) if driver else None, float(compute) if compute else None)
        for uuid, name, driver, compute in _CARD.findall(listed)
    ]


def _slices(card: Gpu, listed: str) -> list[Gpu]:
    """The size is in a MIG slice's name, since slices of different sizes are different machines."""
    below = listed.partition(card.uuid)[2].partition("\nGPU ")[0]
    found = _SLICE.findall(below)
    return [replace(card, uuid=uuid, name=f"{card.name} (MIG {size})") for size, uuid in found]


@cache
def gpus() -> tuple[Gpu, ...]:
    """NVIDIA GPUs as `nvidia-smi` numbers them, narrowed by CUDA_VISIBLE_DEVICES.

    A card that is cut into MIG slices stands as those.
    """
    cards = _cards()
    listed = _nvidia_smi("-L") if cards else ""
    parts = [_slices(card, listed) or [card] for card in cards]
    every = [gpu for part in parts for gpu in part]
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return tuple(every)
    chosen = []
    for entry in filter(None, map(str.strip, visible.split(","))):
        named = (
            i for i, card in enumerate(cards) if entry == str(i) or card.uuid.startswith(entry)
        )
        chosen += [parts[i][0] for i in named] or [g for g in every if g.uuid.startswith(entry)]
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
