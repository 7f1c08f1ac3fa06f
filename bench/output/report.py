"""A stored run, laid out as a page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.analysis.history import timelines
from bench.analysis.overall import Ranking
from bench.analysis.summary import MEAN, Result, alike, varying
from bench.core.case import SWEPT
from bench.core.labels import counted, grouped, labels, listing
from bench.core.metrics import METRICS
from bench.core.profile import Profile
from bench.findings.run import Findings, OnDataset, findings_of
from bench.output import columns, glossary, network, numbers, tables
from bench.output.answers import answers
from bench.output.conclusions import conclusions, paragraphs
from bench.output.document import Section
from bench.output.doubts import doubts
from bench.output.figures import bars, canvas, fit, timing, tradeoff
from bench.output.figures.canvas import Figure, Looks
from bench.output.overall import overall_table
from bench.output.page import Chapter, Page, Panel, data_panels
from bench.output.provenance import provenance
from bench.output.remarks import remarks
from bench.output.verdicts import amount
from bench.store.run import StoredRun


def report(run: StoredRun, others: Sequence[StoredRun] = (), trainings: int = 1) -> Page:
    """`others` are the runs that give this one a history."""
    header, found = run.header, findings_of(run, trainings)
    results, alerts = found.results, list(doubts(run))
    looks = canvas.looks(getattr(case, n) for n in ("backend", "model") for case in header.cases)
    if troubled := {r.index for r in results if r.row.status not in ("ok", "pending")}:
        alerts.append(
            f"{len(troubled):,} of {counted(len(header.cases), 'case')} gave no result. "
            "The reasons are with the table."
        )
    by_question = grouped(answers(found), lambda answer: answer.question)
    table = replace(tables.main_table(found), notes=tuple(glossary.table_legend(results)))
    summary = Panel(notes=tuple(remarks(run, results)), tables=(table,))
    return Page(
        title="Tabular regression benchmark" + (f": {header.name}" if header.name else ""),
        subtitle=" · ".join(
            [
                header.created[:10],
                f"{counted(len(header.cases), 'case')} × {counted(len(header.seeds), 'seed')}",
                ", ".join(dict.fromkeys(result.row.machine for result in results)),
                f"run {header.id}",
            ]
        ),
        alerts=tuple(alerts),
        headlines={asked: tuple(a.text for a in same) for asked, same in by_question.items()},
        terms=tuple(glossary.terms(results)),
        overview=tuple(_overview(found, dataset, looks) for dataset in found.datasets.values()),
        chapters=(
            Chapter(title="Results", panels=(summary,)),
            *([_overall(found.ranking, looks)] if found.ranking else []),
            *(_dataset(run, dataset, looks) for dataset in found.datasets.values()),
            *_history(run, others, looks),
            provenance(run),
        ),
        looks=looks,
    )


def _overall(overall: Ranking, looks: Looks) -> Chapter:
    table = replace(overall_table(overall), title="")
    panel = Panel(tables=(table,), figures=(tradeoff.overall(overall, looks),))
    return Chapter(title="Overall", intro=f"Over {listing(overall.datasets)}", panels=(panel,))


def _contests(results: Sequence[Result], *kept: str) -> dict[str, list[Result]]:
    """Backends at the same work, by subject: one group per model and each setting in `kept`.

    A sweep has too many groups to draw, so the fullest stands for the rest, tuned loops first.
    """
    names = dict.fromkeys(("model", "loop", *varying(results)))
    variants = grouped(alike(results, "backend"), lambda rivals: rivals[0].name(("model", *kept)))
    chosen = (max(v, key=lambda g: (g[0].row.loop == "tuned", len(g))) for v in variants.values())
    return {rivals[0].name(names): rivals for rivals in chosen}


def _with_all_loops(results: Sequence[Result], *kept: str) -> dict[str, list[Result]]:
    """As `_contests`, with a subject's loops together."""
    # Baselines are never ranked against networks for speed, so they show only on their own.
    shown = [r for r in results if r.ok and r.is_network] or [r for r in results if r.ok]
    names = [name for name in ("model", *varying(shown)) if name != "loop"]
    chosen = (result for rivals in _contests(shown, "loop", *kept).values() for result in rivals)
    return grouped(chosen, lambda result: result.name(names))


def _profile(run: StoredRun, results: Sequence[Result]) -> tuple[Profile | None, str]:
    """That of the most rows, and the target's name."""
    profiles = [run.profiles[r.case.checksum] for r in results if r.case.checksum in run.profiles]
    profile = max(profiles, key=lambda profile: profile.n_rows, default=None)
    return profile, profile.target.name if profile else "the target"


def _overview(found: Findings, dataset: OnDataset, looks: Looks) -> Panel:
    results = dataset.results
    name, (_, target) = results[0].row.dataset, _profile(found.run, results)
    contests = _with_all_loops(results, "device", "precision", "machine")
    if not contests:
        return Panel(intro=f"{name}: no case gave a result.")
    if any(soonest.first.case.is_own_network for soonest in dataset.soonest):
        return Panel(
            figures=(bars.wait(f"{name}: the whole wait", contests, found.trainings, looks),)
        )
    # In a sweep, bars for one setting would hide the point.
    swept = [value.sweep for value in dataset.best_values]
    swept.sort(key=lambda sweep: sweep.curves[0].first.row.loop != "tuned")
    figures = [timing.throughput(sweep, looks) for sweep in swept[:1]]
    done = [result for result in results if result.ok]
    if len({r.row.model for r in done}) > 1 and not (figures or dataset.races or dataset.soonest):
        figures.append(tradeoff.error_against_time(done, target, looks))  # no backend has a rival
    # One loop's curves alone would crown a backend that may be the slowest in another.
    if not figures or bars.show_several_loops(contests):
        figures.append(bars.training(f"{name}: training time", contests, looks))
    return Panel(figures=tuple(figures))


def _dataset(run: StoredRun, found: OnDataset, looks: Looks) -> Chapter:
    results = found.results
    name, (profile, target) = results[0].row.dataset, _profile(run, results)
    panels = []
    if done := [result for result in results if result.ok]:
        panels += [
            Panel(
                tables=tuple(tables.detail_tables(results)),
                findings=tuple(paragraphs(conclusions(found)).items()),
                figures=(tradeoff.error_against_time(done, target, looks),),
            ),
            *(Panel(heading="Is the GPU worth it?", tables=(t,)) for t in tables.gpu_table(found)),
            *(
                Panel(
                    heading=f"Sweep over {SWEPT[value.sweep.axis]}",
                    tables=(tables.sweep_table(value.sweep),),
                    figures=(timing.throughput(value.sweep, looks),),
                )
                for value in found.best_values
            ),
            Panel(
                heading="Training and predictions",
                figures=(*tradeoff.convergence(done, looks), *_fits(run, done, target, looks)),
            ),
            Panel(heading="More measures", tables=(_further(run, done),)),
        ]
    networks = [Panel(tables=(network.own_table(own),)) for own in network.own_networks(results)]
    networks += (
        Panel(tables=(network.layer_table(architecture),), figures=(fit.diagram(architecture),))
        for architecture in network.architectures(run, results)
    )
    if networks:
        panels += [replace(networks[0], heading="The networks"), *networks[1:]]
    panels += data_panels(profile) if profile else ()
    return Chapter(title=name, intro=tables.conditions(run, results), panels=tuple(panels))


def _fits(run: StoredRun, results: Sequence[Result], target: str, looks: Looks) -> Iterator[Figure]:
    for subject, rivals in _contests(results).items():
        yield from fit.losses(rivals, subject, looks)
        kept = [(r, run.predictions[r.index]) for r in rivals if r.index in run.predictions]
        if rivals[0].row.model != MEAN:
            yield from fit.predictions(kept, subject, target, looks)


def _further(run: StoredRun, results: Sequence[Result]) -> Section:
    def share(result: Result) -> float | None:
        profile, mae = run.profiles.get(result.case.checksum), result.row.mae
        mean = abs(profile.target.mean) if profile else 0
        return mae / mean if mae is not None and mean else None

    def verdict(result: Result) -> str:
        if (value := share(result)) is None:
            return numbers.ABSENT
        return f"{'yes' if value < 0.1 else 'no'} ({value:.1%})"

    shown = [
        *tables.naming(results),
        columns.measure("MSE", "mse", numbers.figure),
        columns.R2,
        columns.measure("adjusted R²", "adjusted_r2", numbers.score),
        columns.TableColumn("MAE < 10% of mean", verdict, share),
        *(column for extra in columns.EXTRA.values() for column in extra),
    ]
    undefined = any(r.row.r2 is not None and r.row.adjusted_r2 is None for r in results)
    notes = ["Adjusted R² needs two more test rows than there are features."] if undefined else []
    return columns.table("", shown, tables.ordered(results), notes)


def _history(run: StoredRun, others: Sequence[StoredRun], looks: Looks) -> Iterator[Chapter]:
    runs = [run, *(other for other in others if other.header.id != run.header.id)]
    lines = [
        line
        for line in timelines(runs)
        if len(line.points) > 1 and any(point.run == run.header.id for point in line.points)
    ]
    if not lines:
        return
    # A timeline bears its latest backend's name, which may be a version that this run lacks.
    looks = canvas.looks([*looks, *(line.case.backend for line in lines)])
    plots = grouped(lines, lambda t: (t.case.dataset, t.case.model, t.machine, t.metric)).values()
    figures = tuple(
        figure
        for same in plots
        if same[0].metric == "train_s" or any(line.changes for line in same)
        for figure in timing.history(same, run.header.id, looks)
    )
    changes = Section(
        title="Change points",
        headers=("case", "metric", "first run", "before", "after", "ratio", "what changed"),
        rows=tuple(
            (
                *(label, METRICS[line.metric].label, change.run),
                *(amount(line.metric, value) for value in (change.before, change.after)),
                numbers.times(change.ratio),
                "; ".join(change.changed) or "nothing recorded",
            )
            for line, label in zip(lines, labels([line.case for line in lines]), strict=True)
            for change in line.changes
        ),
        numeric=frozenset({"before", "after", "ratio"}),
        values=tuple(
            (None, None, None, change.before, change.after, change.ratio, None)
            for line in lines
            for change in line.changes
        ),
    )
    yield Chapter(
        title="History",
        intro="Stored runs of the same cases on the same machine. Training time is always drawn; "
        "error, latency and memory where they changed."
        + ("" if changes.rows else " No case has a change point."),
        panels=(Panel(tables=(changes,)), Panel(figures=figures)),
    )
