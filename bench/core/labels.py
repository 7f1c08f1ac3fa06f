"""What tells cases apart, in words."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from bench.core.case import AXES, Case, Value

NAMING = ("dataset", "model", "backend", "loop")  # in every label, whether or not they vary


def grouped[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def settings(case: Case) -> dict[str, Value]:
    """The axes that apply to a case. A model that trains itself has no loop to choose."""
    applying = (n for n, axis in AXES.items() if case.definition.has_loops or not axis.of_loops)
    return {name: value for name in applying if (value := getattr(case, name)) is not None}


def varying(cases: Iterable[Case]) -> tuple[str, ...]:
    """The axes on which two cases of one dataset and model differ, the backend apart."""
    models = grouped(cases, lambda case: (case.dataset, case.model)).values()
    return tuple(
        name
        for name in AXES
        if name != "backend" and any(len({getattr(c, name) for c in same}) > 1 for same in models)
    )


def phrase(name: str, value: Value) -> str:
    """A setting as a sentence has it: "batch 64"."""
    wording = "on {}" if name == "machine" else AXES[name].wording
    wording = wording.removesuffix("s") if value == 1 else wording
    return wording.format(f"{value:,}" if isinstance(value, int) else value)


def describe(case: Case, names: Iterable[str]) -> str:
    """Those of the named settings that apply: "torch, tuned loop, batch 64"."""
    values = settings(case)
    return ", ".join(phrase(name, values[name]) for name in names if name in values)


def labels(cases: Sequence[Case]) -> list[str]:
    """For each case its dataset, model, backend and loop, and whatever else varies among them."""
    names = dict.fromkeys((*NAMING, *varying(cases)))
    return [describe(case, names) for case in cases]


def listing(items: Iterable[str], word: str = "and") -> str:
    """Items as a sentence lists them: "a, b and c"."""
    *most, last = items
    return f"{', '.join(most)} {word} {last}" if most else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
