"""The cases that a study would run."""

from bench.output.document import Document, Section
from bench.study.cases import backends_of, cases_of
from bench.study.study import Study


def case_list(study: Study) -> Document:
    rows = [case.coordinates for case in cases_of(study, backends_of(study))]
    shown = tuple(name for name in rows[0] if any(row[name] for row in rows))
    repeats = len(study.run.seeds)
    section = Section(
        headers=shown,
        rows=tuple(tuple(str(row[name] or "") for name in shown) for row in rows),
        numeric=frozenset(name for row in rows for name in shown if isinstance(row[name], int)),
        notes=(f"Cases: {len(rows)}. Seeds: {repeats}. Trials: {len(rows) * repeats}.",),
    )
    return Document(sections=(section,), data={"rows": rows, "trials": len(rows) * repeats})
