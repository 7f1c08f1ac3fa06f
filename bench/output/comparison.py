"""What `run` and `show` print: the answers, and one table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.core.errors import BenchError, suggest
from bench.findings.run import Findings, findings_of
from bench.output import columns, tables
from bench.output.answers import answers
from bench.output.conclusions import conclusions, paragraphs
from bench.output.document import Document, Section
from bench.output.doubts import doubts, environments
from bench.output.glossary import legend
from bench.output.overall import overall_table
from bench.output.remarks import remarks
from bench.store.run import StoredRun


def comparison(
    run: StoredRun, *, extra: Sequence[str] = (), trainings: int = 1, details: bool = False
) -> Document:
    for name in extra:
        if name not in columns.EXTRA:
            raise BenchError(f'Unknown extra "{name}". {suggest(name, columns.EXTRA)}')
    found = findings_of(run, trainings)
    said, warnings = [answer.text for answer in answers(found)], doubts(run)
    notes = (*said, *remarks(run, found.results), *(f"Warning: {text}" for text in warnings))
    sections = (
        Section(notes=notes),
        tables.main_table(found),
        *tables.extra_table(found.results, extra),
        *(_details(found) if details else ()),
    )
    datasets = found.datasets.values()
    data: dict[str, object] = {
        "run": run.header.id,
        "name": run.header.name,
        "rows": [result.row for result in found.results],
        "answers": said,
        "advice": list(_advice(found)),
        "conclusions": [each for dataset in datasets for each in conclusions(dataset)],
        "crossovers": [c for d in datasets for v in d.best_values for c in v.sweep.crossovers],
        "warnings": warnings,
    }
    if len(datasets) > 1:
        data["overall"] = [e.standing for e in found.ranking.entrants] if found.ranking else []
    return Document(sections=sections, data=data)


def _advice(found: Findings) -> Iterator[dict[str, object]]:
    for soonest in found.advice:
        if soonest.way:
            row = soonest.way.row
            yield soonest.way.case.coordinates | {
                "trainings": found.trainings,
                "total_s": row.total_s,
            }


def _details(found: Findings) -> Iterator[Section]:
    for name, dataset in found.datasets.items():
        first, *others = tables.detail_tables(dataset.results)
        yield replace(first, title=f"{name}: {tables.conditions(found.run, dataset.results)}")
        yield from others
        said = paragraphs(conclusions(dataset)).items()
        yield Section(notes=tuple(f"{subject}: {text}" for subject, text in said))
        yield from tables.gpu_table(dataset)
        yield from (tables.sweep_table(value.sweep) for value in dataset.best_values)
    if found.ranking:
        yield overall_table(found.ranking)
    yield Section(notes=(*legend(found.results), *environments(found.run)))
