"""What tells cases apart, in words."""

from collections.abc import Iterable, Sequence

from bench.store.records import Case

Value = str | int

_WORDING = {
    "loop": "{} loop",
    "threads": "{} threads",
    "batch_size": "batch {}",
    "epochs": "{} epochs",
    "width": "width {}",
    "rows": "{} rows",
    "machine": "on {}",
}


def settings(case: Case) -> dict[str, Value]:
    """The settings that apply to a case. A baseline has no loop to choose, and no batches."""
    network = case.network
    values: dict[str, Value | None] = {
        "dataset": case.dataset,
        "model": case.model,
        "backend": case.backend,
        "loop": case.loop if network else None,
        "device": case.device,
        "threads": case.threads,
        "batch_size": network.batch_size if network else None,
        "epochs": network.epochs if network else None,
        "width": case.width,
        "rows": case.rows,
    }
    return {name: value for name, value in values.items() if value is not None}


def varying(cases: Iterable[Case]) -> tuple[str, ...]:
    """The settings in which two cases of one dataset and model differ, the backend apart."""
    seen: dict[tuple[str, str, str], set[Value | None]] = {}
    names = ("loop", "device", "threads", "batch_size", "epochs", "width", "rows")
    for case in cases:
        values = settings(case)
        for name in names:
            seen.setdefault((case.dataset, case.model, name), set()).add(values.get(name))
    differing = {name for (_, _, name), values in seen.items() if len(values) > 1}
    return tuple(name for name in names if name in differing)


def phrase(name: str, value: Value) -> str:
    """A setting as a sentence has it: "batch 64"."""
    if value == 1 and name in ("threads", "epochs"):
        return f"1 {name.removesuffix('s')}"
    return _WORDING.get(name, "{}").format(f"{value:,}" if isinstance(value, int) else value)


def describe(case: Case, names: Iterable[str]) -> str:
    """Those of the named settings that apply: "torch, tuned loop, batch 64"."""
    values = settings(case)
    return ", ".join(phrase(name, values[name]) for name in names if name in values)


def labels(cases: Sequence[Case]) -> list[str]:
    """For each case its dataset, model, backend and loop, and whatever else varies among them."""
    names = dict.fromkeys(("dataset", "model", "backend", "loop", *varying(cases)))
    return [describe(case, names) for case in cases]


def listing(items: Iterable[str], word: str = "and") -> str:
    """Items as a sentence lists them: "a, b and c"."""
    *most, last = items
    return f"{', '.join(most)} {word} {last}" if most else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
