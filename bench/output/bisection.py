"""What `bisect` found, as a document."""

from bench.core.labels import listing
from bench.gate.bisect import Bisection
from bench.output.document import Document, Section
from bench.output.numbers import ABSENT
from bench.output.verdicts import interval, label, ratio


def bisection(backend: str | None, found: Bisection) -> Document:
    """Without a backend, the steps are commits."""
    noun = "release" if backend else "commit"

    def named(version: str | None) -> str:
        return str(version)[: None if backend else 8]

    good, bad = named(found.releases[0]), named(found.releases[-1])
    if found.first_bad is None:
        title = f"{backend or 'Commit'} {bad} was not found worse than {good}: nothing to bisect"
    else:
        suspects = listing(map(named, [*found.skipped, found.first_bad]), "or")
        subject = f"release of {backend}" if backend else noun
        title = f"The first bad {subject} is {suspects}; {named(found.last_good)} is good"
    steps = sorted(found.steps, key=lambda step: found.releases.index(step.version))
    lines = tuple(
        (named(step.version), step.result, ABSENT, ABSENT, ABSENT, ABSENT)
        if (row := step.row) is None
        else (
            named(step.version),
            step.result,
            row.case,
            label(row.metric),
            ratio(row.ratio),
            interval(row),
        )
        for step in steps
    )
    reasons = ((step, step.reason or (step.row and step.row.reason)) for step in steps)
    section = Section(
        title=title,
        headers=(noun.title(), "Result", "Case", "Metric", "Ratio", "Interval"),
        rows=lines,
        numeric=frozenset({"Ratio", "Interval"}),
        notes=(
            f"Each was measured against {good}; the range has {len(found.releases)} {noun}s.",
            *(f"{named(step.version)}: {reason}" for step, reason in reasons if reason),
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
