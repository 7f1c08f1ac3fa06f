"""Which cases of two runs are the same case, and what changed around them."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence

import msgspec

from bench.core.case import AXES, SELECTORS, SWEPT, Case
from bench.core.labels import grouped
from bench.core.privacy import is_sealed, sealed
from bench.core.trial import Trial
from bench.store.run import StoredRun
from bench.study.requirements import is_option
from bench.study.study import model_table

type _Key = Callable[[Case], Hashable]


def family(backend: str) -> str:
    """A backend less its version, interpreter or file: "jax" for "jax==0.5.0"."""
    if adapter := re.search(r"\.py(:\w+)", backend):
        return adapter[1]
    return re.split("==|@", backend)[0]


def _exact(case: Case) -> bytes:
    """A case as a dictionary key, which an estimator's parameters keep it from being itself."""
    return msgspec.json.encode(case, order="sorted", enc_hook=repr)


def _unversioned(case: Case) -> bytes:
    return _exact(msgspec.structs.replace(case, backend=family(case.backend)))


def identities(cases: Sequence[Case]) -> list[bytes]:
    """Keys that follow a run's cases through an upgrade, unless it holds several versions."""
    keys = [_unversioned(case) for case in cases]
    counts = Counter(keys)
    return [key if counts[key] == 1 else _exact(c) for key, c in zip(keys, cases, strict=True)]


def _by(*axes: str, backend: Callable[[str], str] = family) -> _Key:
    return lambda case: (backend(case.backend), *(getattr(case, a) for a in axes if a != "backend"))


def _work(case: Case) -> Hashable:
    return case.dataset, case.model, case.device, case.threads, case.rows


def match(old: Sequence[Case], new: Sequence[Case], *, renamed: bool = False) -> dict[int, int]:
    """Each new case's place among the old. A looser match is made only where it is the only one.

    With `renamed`, a case that has lost its partner may take one of another model or dataset name.
    """
    named = [name for name in AXES if name not in SWEPT and name != "epochs"]
    keys: list[_Key] = [_exact, _unversioned]
    keys += [_by(*axes, backend=b) for axes in ([*named, *SWEPT], named) for b in (str, family)]
    if renamed:
        keys += [_by(*(a for a in SELECTORS if a != other)) for other in ("model", "dataset")]
    found: dict[int, int] = {}
    for key in keys:
        taken = set(found.values())
        before = {place: key(case) for place, case in enumerate(old) if place not in taken}
        after = {place: key(case) for place, case in enumerate(new) if place not in found}
        old_counts, new_counts = Counter(before.values()), Counter(after.values())
        places = {value: place for place, value in before.items()}
        found |= {i: places[v] for i, v in after.items() if old_counts[v] == new_counts[v] == 1}
    taken = set(found.values())
    left = grouped((p for p in range(len(old)) if p not in taken), lambda p: _work(old[p]))
    for index, case in enumerate(new):  # a model of another kind has other backends and loops
        others = [
            p for p in left.get(_work(case), ()) if old[p].definition.kind != case.definition.kind
        ]
        if others and index not in found:
            found[index] = min(others, key=lambda place: old[place].loop != case.loop)
    return dict(sorted(found.items()))


def _differences(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    def shown(value: object) -> str:
        if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            value = " ".join(value) or None
        return "none" if value is None else str(value)

    def told(name: str) -> str:
        before, after = shown(old.get(name)), shown(new.get(name))
        return name if is_sealed(before) or is_sealed(after) else f"{name} {before} → {after}"

    return [told(name) for name in {**old, **new} if old.get(name) != new.get(name)]


def _settings(case: Case) -> dict[str, object]:
    return {
        **{name: value for name, value in case.coordinates.items() if name != "backend"},
        **{
            key: value
            for key, value in model_table(case.definition).items()
            if key not in ("requirements", "python", "params")
        },
        **{f"params.{key}": value for key, value in sealed(case.definition.keywords).items()},
        "tune": case.tune,
        "feature scaling": case.scaling.features,
        "target scaling": case.scaling.target,
        "data": case.checksum[:8],
    }


def changed_settings(old: Case, new: Case) -> list[str]:
    """Such as "epochs 50 → 5". Stored times are comparable only when there is none."""
    return _differences(_settings(old), _settings(new))


def _surroundings(run: StoredRun, trial: Trial) -> dict[str, object]:
    header = run.header
    return {
        "commit": header.commit and re.sub(r"^([0-9a-f]{8})[0-9a-f]+", r"\1", header.commit),
        "tabular-bench": header.product,
        "machine": trial.machine,
        "jobs": header.jobs,
        "core": "shared" if header.shared_core else "its own",
        "first seed": min(header.seeds, default=None),
    }


def what_changed(old: StoredRun, before: Trial, new: StoredRun, after: Trial) -> tuple[str, ...]:
    """Every recorded difference between two trials, such as "jax 0.4.31 → 0.5.0"."""
    cases = old.header.cases[before.case], new.header.cases[after.case]
    first, second = ({"backend": case.backend} for case in cases)
    edited: list[str] = []
    a, b = old.versions_of(before), new.versions_of(after)
    if a and b:  # a worker that never started has not lost its packages
        if a.version != b.version:  # which a pinned name would only repeat
            first, second = ({"backend": case.backend.partition("==")[0]} for case in cases)
        # A worker lists the packages that it has loaded, so one that a side lacks may be there.
        declared = (text for v in (a, b) for text in v.requirements if not is_option(text))
        names = {*a.packages} & {*b.packages} | {
            re.split(r"[^\w.-]", t)[0].lower() for t in declared
        }
        for side, versions in ((first, a), (second, b)):
            side |= {
                name: versions.packages[name] for name in sorted(names) if name in versions.packages
            }
            if versions.version not in versions.packages.values():
                side[family(cases[1].backend).lstrip(":")] = versions.version
        edited = [
            name
            for name, checksum in b.sources.items()
            if a.sources.get(name, checksum) != checksum != b.packages.get("adapter")
        ]
    return (
        *edited,
        *changed_settings(*cases),
        *sorted(_differences(first, second), key=lambda change: " none" in change),
        *_differences(_surroundings(old, before), _surroundings(new, after)),
    )
