"""What `verify` found: a row per model, a column per backend and loop."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from bench.output.document import Document, Section
from bench.verification.check import Check
from bench.verification.tolerances import TOLERANCES


def _cell(check: Check | None) -> str:
    if check is None:
        return ""
    if check.deviation is None:
        return check.status
    return f"{check.deviation:.0e} {'ok' if check.ok else 'WRONG'}"


def _section(title: str, checks: Sequence[Check]) -> Section:
    found = {(check.model, check.loop): check for check in checks}
    loops = tuple(dict.fromkeys(check.loop for check in checks))
    faults: dict[tuple[str, str], list[str]] = {}
    for check in checks:
        if check.reason:
            faults.setdefault((check.loop, check.reason), []).append(check.model)
    return Section(
        title=title,
        headers=("model", *loops),
        rows=tuple(
            (model, *(_cell(found.get((model, loop))) for loop in loops))
            for model in dict.fromkeys(check.model for check in checks)
        ),
        notes=tuple(
            f"{loop} ({', '.join(models)}): {reason.rstrip('.')}."
            for (loop, reason), models in faults.items()
        ),
    )


def _explanations(checks: Sequence[Check]) -> Iterator[str]:
    usual = TOLERANCES["float32"]
    if any(not check.against for check in checks):
        yield (
            "A figure is the largest difference from the float64 reference's predictions after 20 "
            f"steps, over its largest prediction; {usual.reference:.0e} or less passes. For "
            "dropout it is the error in scaling; its rate and fresh masks are tested as well."
        )
    if own := _names(check.model for check in checks if check.against):
        yield (
            f"For {own}, a figure is the largest difference from the stock loop's predictions "
            "after 20 steps with dropout off, over its largest prediction. Those depend on any "
            f"running statistics too. {usual.stock:.0e} or less passes, since both sides round "
            "in float32: that gives about 1e-06, and a missed update far more."
        )
    for name in dict.fromkeys(c.precision for c in checks if c.precision != "float32"):
        coarse = TOLERANCES[name]
        yield (
            f"In {name}, {coarse.reference:.0e} passes against the reference, {coarse.stock:.0e} "
            f"against stock and {coarse.dropout:.0e} for dropout. Only float32 shows a small fault."
        )
    if first := _names(c.against for c in checks if c.against and c.loop == "stock" and c.ok):
        yield f"Each stock loop is itself compared with a separate training by {first}'s."


def _names(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def check_table(checks: Sequence[Check], models: Iterable[str] = ()) -> Document:
    """Any of `models` that has no check is named."""

    def title(check: Check) -> str:
        threads = f", {check.threads} threads" if check.threads > 1 else ""
        precision = f" in {check.precision}" if check.precision != "float32" else ""
        return f"{check.backend} on {check.device}{precision}{threads}"

    sections = [_section(t, list(group)) for t, group in groupby(sorted(checks, key=title), title)]
    notes = [f"{sum(check.ok for check in checks)} of {len(checks)} checks passed."]
    checked = {check.model for check in checks}
    if unchecked := _names(model for model in models if model not in checked):
        notes.append(f"Not checked: {unchecked}. A model that trains itself has no reference.")
    closing = Section(notes=(*notes, *_explanations(checks)))
    return Document(sections=(*sections, closing), data={"rows": list(checks)})
