"""The hardware that times are taken on."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from bench.core.records import Machine
from bench.study.devices import gpus

_CPUINFO = Path("/proc/cpuinfo")


def _cpu_model() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True)
    text = _CPUINFO.read_text()
    facts = dict(re.findall(r"^(model name|cpu family|model|CPU part)\s*: (.*)$", text, re.M))
    name: str = facts.get("model name") or f"{platform.machine()} {facts.get('CPU part', '')}"
    if "model" in facts and not re.search(r"\d", name):  # a virtual machine's plain "AMD EPYC"
        name += f" (family {facts.get('cpu family')}, model {facts['model']})"
    return name


def cpu_has_bf16() -> bool:
    if sys.platform == "darwin":
        command = ["sysctl", "-in", "hw.optional.arm.FEAT_BF16"]
        return subprocess.check_output(command, text=True).strip() == "1"
    return bool(re.search(r"\b(avx512_|amx_)?bf16\b", _CPUINFO.read_text()))


def usable_cores() -> list[int]:
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def this_machine(name: str | None = None) -> Machine:
    cpu, cores = " ".join(_cpu_model().split()), os.cpu_count() or 1
    gpu = " + ".join(sorted({gpu.name for gpu in gpus()})) or None
    return Machine(
        name=name or ", ".join(filter(None, [cpu, f"{cores} cores", gpu])),
        cpu=cpu,
        cores=cores,
        gpu=gpu,
        system=f"{platform.system()} {platform.machine()}",
    )
