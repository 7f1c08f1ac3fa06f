"""Refuses a table that would not fit in memory once encoded, before any of it is."""

from collections.abc import Sequence
from pathlib import Path

import psutil

from bench.core.errors import BenchError
from bench.preparing.features import Feature

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_fits(
    label: str, n_rows: int, features: Sequence[Feature], limit_mb: float | None
) -> None:
    width = sum(feature.width for feature in features)
    needed_mb = n_rows * width * 8 / 1e6
    # A worker holds a second copy, and a framework a third.
    allowed_mb = limit_mb or _memory_mb() / 3
    if needed_mb <= allowed_mb:
        return
    widest = max(features, key=lambda feature: feature.width)
    name = widest.column.name
    remedy = "Draw fewer with --rows, or --drop columns."
    if widest.column.kind == "category" and widest.width > 2:
        remedy = (
            f'The widest column is "{name}", with {widest.width:,} inputs: '
            "--drop it, lower --max-levels, or draw fewer --rows."
        )
    raise BenchError(
        f"{label} needs {needed_mb:,.0f} MB once encoded ({n_rows:,} rows × {width:,} inputs), "
        f"and the limit is {allowed_mb:,.0f} MB ({_source(limit_mb)}). {remedy}"
    )


def check_generated(label: str, n_rows: int, width: int, limit_mb: float | None) -> None:
    allowed_mb = limit_mb or _memory_mb() / 3
    if (most := int(allowed_mb * 1e6 / (8 * width))) < n_rows:
        raise BenchError(
            f"{label} cannot have {n_rows:,} rows: the limit is {allowed_mb:,.0f} MB "
            f"({_source(limit_mb)}). Ask for at most {most:,}."
        )


def _source(limit_mb: float | None) -> str:
    return "--memory-limit-mb" if limit_mb else "a third of this machine's memory"


def _memory_mb() -> float:
    limits = [Path(path).read_text().strip() for path in _CONTAINER_LIMITS if Path(path).is_file()]
    return min([psutil.virtual_memory().total, *map(int, filter(str.isdigit, limits))]) / 1e6
