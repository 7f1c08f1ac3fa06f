import argparse

from bench.cli import options
from bench.output.console import emit
from bench.output.document import Document, Section


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", **options.listed(), help="default: every built-in one")
    options.add_format(parser)


def execute(args: argparse.Namespace) -> int:
    from bench.running.diagnosis import diagnose
    from bench.running.environments import cache_dir
    from bench.running.machine import this_machine
    from bench.study.backend import built_in_backends, parse_backends
    from bench.study.devices import gpus

    found = diagnose(parse_backends(args.backend or built_in_backends()))
    machine, cache = this_machine(), cache_dir()
    cards = [
        f"cuda:{i} is {gpu.name}: compute capability {gpu.compute or 'unknown'}, "
        f"driver {gpu.driver or 'unknown'}."
        for i, gpu in enumerate(gpus())
    ]
    section = Section(
        title=machine.name,
        headers=("backend", "device", "status", "version", "python", "interpreter"),
        rows=tuple(
            (
                *(d.backend, d.device, d.status, d.version or "", d.python or ""),
                (d.interpreter or "").replace(str(cache), "CACHE"),
            )
            for d in found
        ),
        notes=(
            *(f"{d.backend} on {d.device}: {d.reason.rstrip('.')}." for d in found if d.reason),
            *(cards or ["No NVIDIA GPU was found with `nvidia-smi`."]),
            f"CACHE is {cache}; BENCH_CACHE_DIR moves it. It is safe to delete.",
        ),
    )
    data = {"rows": found, "machine": machine, "gpus": gpus(), "cache": str(cache)}
    emit(Document(sections=(section,), data=data), args.format)
    wrong = ("failed", "unavailable") if args.backend else ("failed",)
    return int(any(d.status in wrong for d in found))
