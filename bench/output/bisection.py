"""What `bisect` found, as a document."""

from bench.analysis.labels import listing
from bench.analysis.numbers import ABSENT
from bench.gate.bisect import Bisection
from bench.output.document import Document, Section
from bench.output.verdicts import NAMES, interval, ratio


def bisection(backend: str, found: Bisection) -> Document:
    good, bad = found.releases[0], found.releases[-1]
    if found.first_bad is None:
        title = f"{backend} {bad} was not found worse than {good}, so there is nothing to bisect"
    elif found.skipped:
        suspects = listing([*found.skipped, found.first_bad], "or")
        title = f"The first bad release of {backend} is {suspects}; {found.last_good} is good"
    else:
        title = (
            f"The first bad release of {backend} is {found.first_bad}; {found.last_good} is good"
        )
    steps = sorted(found.steps, key=lambda step: found.releases.index(step.version))
    lines = tuple(
        (step.version, step.result, ABSENT, ABSENT, ABSENT, ABSENT)
        if (row := step.row) is None
        else (
            step.version,
            step.result,
            row.case,
            NAMES.get(row.metric, row.metric),
            ratio(row.ratio),
            interval(row),
        )
        for step in steps
    )
    reasons = ((step, step.reason or (step.row and step.row.reason)) for step in steps)
    section = Section(
        title=title,
        headers=("Release", "Result", "Case", "Metric", "Ratio", "Interval"),
        rows=lines,
        numeric=frozenset({"Ratio", "Interval"}),
        notes=(
            f"Each was measured against {good}; the range has {len(found.releases)} releases.",
            *(f"{step.version}: {reason}" for step, reason in reasons if reason),
        ),
    )
    data = {
        "backend": backend,
        "first_bad": found.first_bad,
        "last_good": found.last_good,
        "skipped": found.skipped,
        "releases": found.releases,
        "rows": [
            {"version": step.version, "result": step.result}
            | {
                name: getattr(step.row, name, None)
                for name in ("case", "metric", "ratio", "low", "high")
            }
            | {"reason": step.reason}
            for step in steps
        ],
    }
    return Document(sections=(section,), data=data)
