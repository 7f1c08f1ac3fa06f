"""Which devices a study means, and whether they are there."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

from bench.core.errors import BenchError, suggest

_CARD = re.compile(r"^(\S+), ([^,\n]+)(?:, (\d+)[\d.]*)?(?:, (\d+\.\d+))?", re.MULTILINE)
_SLICE = re.compile(r"^\s+MIG (\S+)\s+Device\s+\d+: \(UUID: (\S+)\)", re.MULTILINE)
_ASK_CUDA = """
import ctypes, uuid
cuda, count, device = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_int()
assert not cuda.cuInit(0) and not cuda.cuDeviceGetCount(ctypes.byref(count))
for number in range(count.value):
    cuda.cuDeviceGet(ctypes.byref(device), number)
    cuda.cuDeviceGetUuid(name := ctypes.create_string_buffer(16), device)
    print(uuid.UUID(bytes=name.raw))
"""


@dataclass(frozen=True)
class Gpu:
    uuid: str
    name: str
    driver: int | None = None  # its major version
    compute: float | None = None  # its compute capability, which drivers before 510 do not tell


def _output(*command: str, env: dict[str, str] | None = None) -> str:
    try:
        quiet = subprocess.DEVNULL
        return subprocess.check_output(command, stderr=quiet, env=env, text=True, timeout=30)
    except OSError, subprocess.SubprocessError:
        return ""


_nvidia_smi = partial(_output, "nvidia-smi")


def _cards() -> list[Gpu]:
    query, plain = "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"
    listed = _nvidia_smi(f"{query},compute_cap", plain) or _nvidia_smi(query, plain)
    return [
        Gpu(uuid, name, int(driver) if driver else None, float(compute) if compute else None)
        for uuid, name, driver, compute in _CARD.findall(listed)
    ]


def _in_cuda_order(cards: list[Gpu]) -> list[Gpu]:
    """`nvidia-smi` goes by the bus. CUDA puts the fastest first, so it is asked if they differ."""
    if len({card.name for card in cards}) < 2:
        return cards
    every = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    order = _output(sys.executable, "-I", "-S", "-c", _ASK_CUDA, env=every).split()
    places = {f"GPU-{uuid}": place for place, uuid in enumerate(order)}
    return sorted(cards, key=lambda card: places.get(card.uuid, len(places)))


def _slices(card: Gpu, listed: str) -> list[Gpu]:
    """The size is in a MIG slice's name, since slices of different sizes are different machines."""
    below = listed.partition(card.uuid)[2].partition("\nGPU ")[0]
    found = _SLICE.findall(below)
    return [replace(card, uuid=uuid, name=f"{card.name} (MIG {size})") for size, uuid in found]


@cache
def gpus() -> tuple[Gpu, ...]:
    """NVIDIA GPUs as CUDA numbers them, under CUDA_DEVICE_ORDER and CUDA_VISIBLE_DEVICES.

    A card that is cut into MIG slices stands as those.
    """
    cards = _in_cuda_order(_cards())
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
        found = [parts[i][0] for i in named] or [g for g in every if g.uuid.startswith(entry)]
        if len(found) != 1 or found[0] in chosen:  # CUDA reads no further than a wrong entry
            break
        chosen += found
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
