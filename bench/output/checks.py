"""What `verify` found: a row per model, a column per backend and loop."""

from collections.abc import Sequence
from itertools import groupby

from bench.output.document import Document, Section
from bench.verification.agreement import TOLERANCE
from bench.verification.verify import Check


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


def check_table(checks: Sequence[Check]) -> Document:
    def title(check: Check) -> str:
        threads = f", {check.threads} threads" if check.threads > 1 else ""
        return f"{check.backend} on {check.device}{threads}"

    sections = [_section(t, list(group)) for t, group in groupby(sorted(checks, key=title), title)]
    summary = (
        f"{sum(check.ok for check in checks)} of {len(checks)} checks passed. A figure is the "
        "largest difference from the float64 reference's predictions after 20 steps, over its "
        f"largest prediction; {TOLERANCE:.0e} or less passes. For dropout it is the error in "
        "scaling; its rate and fresh masks are tested as well."
    )
    return Document(sections=(*sections, Section(notes=(summary,))), data={"rows": list(checks)})
