"""The cases that a study would run."""

from bench.output.document import Document, Section
from bench.study.cases import backends_of, cases_of
from bench.study.study import Study


def case_list(study: Study) -> Document:
    rows = [
        {
            "dataset": case.dataset,
            "rows": case.rows,
            "model": case.model,
            "width": case.width,
            "batch_size": case.network and case.network.batch_size,
            "epochs": case.network and case.network.epochs,
            "backend": case.backend,
            "loop": case.loop,
            "device": case.device,
            "threads": case.threads,
        }
        for case in cases_of(study, backends_of(study))
    ]
    shown = tuple(name for name in rows[0] if any(row[name] for row in rows))
    repeats = study.run.repeats
    section = Section(
        headers=shown,
        rows=tuple(tuple(str(row[name] or "") for name in shown) for row in rows),
        numeric=frozenset({"rows", "width", "batch_size", "epochs", "threads"}),
        notes=(f"Cases: {len(rows)}. Seeds: {repeats}. Trials: {len(rows) * repeats}.",),
    )
    return Document(sections=(section,), data={"rows": rows, "trials": len(rows) * repeats})
