"""Which cases of two runs are the same case, and what changed around them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

import msgspec

from bench.store.records import Case, Trial
from bench.store.run import Run
from bench.study.limits import SELECTORS


def family(backend: str) -> str:
    """A backend less its version, interpreter or file: "jax" for "jax==0.5.0"."""
    if adapter := re.search(r"\.py(:\w+)", backend):
        return adapter[1]
    return re.split("==|@", backend)[0]


def names_of(case: Case) -> dict[str, set[str]]:
    """By selector, the words that pick a case: "jax" picks "jax==0.5.0", and "gpu" any GPU."""
    names = {name: {getattr(case, name)} for name in SELECTORS}
    names["backend"].add(re.split("==|@", case.backend)[0])
    names["device"] |= set() if case.device == "cpu" else {"gpu", "cuda"}
    return names


def exact(case: Case) -> bytes:
    """A case as a dictionary key, which an estimator's parameters keep it from being itself."""
    return msgspec.json.encode(case, order="sorted")


def unversioned(case: Case) -> bytes:
    return exact(msgspec.structs.replace(case, backend=family(case.backend)))


def identities(cases: Sequence[Case]) -> list[bytes]:
    """Keys that follow a run's cases through an upgrade, unless it holds several versions."""
    keys = [unversioned(case) for case in cases]
    counts = Counter(keys)
    return [key if counts[key] == 1 else exact(c) for key, c in zip(keys, cases, strict=True)]


def _differences(old: dict[str, object], new: dict[str, object]) -> list[str]:
    def shown(value: object) -> str:
        return "none" if value is None else str(value)

    return [
        f"{name} {shown(old.get(name))} → {shown(new.get(name))}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _settings(case: Case) -> dict[str, object]:
    model = case.network or case.baseline
    return {
        **(asdict(model) if model else {}),
        "threads": case.threads,
        "rows": case.rows,
        "feature scaling": case.scaling.features,
        "target scaling": case.scaling.target,
        "data": case.checksum[:8],
    }


def changed_settings(old: Case, new: Case) -> list[str]:
    """Such as "epochs 50 → 5". Times are comparable only when there is none."""
    return _differences(_settings(old), _settings(new))


def _surroundings(run: Run, trial: Trial) -> dict[str, object]:
    header = run.header
    versions = run.versions_of(trial)
    packages = versions.packages if versions else {}
    return {
        "backend": header.cases[trial.case].backend,
        **{name: text[:8] if name == "adapter" else text for name, text in packages.items()},
        "commit": header.commit and _short(header.commit),
        "tabular-bench": header.product,
        "machine": trial.machine,
        "jobs": header.jobs,
        "first seed": min(header.seeds, default=None),
        "repeats": len(header.seeds),
    }


def _short(commit: str) -> str:
    return re.sub(r"^([0-9a-f]{8})[0-9a-f]+", r"\1", commit)


def what_changed(old: Run, before: Trial, new: Run, after: Trial) -> tuple[str, ...]:
    """Every recorded difference between two trials, such as "jax 0.4.31 → 0.5.0"."""
    first, second = _surroundings(old, before), _surroundings(new, after)
    a, b = old.versions_of(before), new.versions_of(after)
    case = new.header.cases[after.case]
    if a is None or b is None:  # a worker that never started has not lost its packages
        first, second = (
            {name: side[name] for name in first if name in second} for side in (first, second)
        )
    elif a.version not in a.packages.values() or b.version not in b.packages.values():
        name = family(case.backend).lstrip(":")
        first[name], second[name] = a.version, b.version
    if a and b and a.version != b.version:  # which a pinned name would only repeat
        for side in (first, second):
            side["backend"] = str(side["backend"]).partition("==")[0]
    return (*_differences(first, second), *changed_settings(old.header.cases[before.case], case))
