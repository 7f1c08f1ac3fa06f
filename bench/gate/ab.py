"""The two sides of a live comparison: two backends, or two revisions."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from bench.analysis.changes import match
from bench.core.errors import BenchError
from bench.core.git import current_commit
from bench.core.privacy import without_places
from bench.core.tree import Tree
from bench.gate import revisions
from bench.gate.compare import judge_stored
from bench.gate.judge import vanished
from bench.gate.judgement import CaseKey, Judgement, Untestable, key_of
from bench.gate.live import LiveComparison, Terms
from bench.running.plan import Plan, make_plan
from bench.running.runner import Context, run_plan
from bench.store.run import StoredRun
from bench.study.backend import parse_backend
from bench.study.cases import backends_of, cases_of
from bench.study.catalog import datasets_of
from bench.study.load import StudySource, load_study
from bench.study.study import Study


@dataclass(frozen=True)
class StudyRequest:
    """A study file and flags, which each revision reads for itself."""

    source: StudySource
    flags: dict[str, Any]

    def load(self, tree: Tree | None = None) -> Study:
        return load_study(self.source, tree, **self.flags)


@dataclass(frozen=True)
class Compared:
    judgement: Judgement
    runs: Sequence[StoredRun]  # the base's trials and the new side's, not yet stored


def unread(study: Study) -> Plan:
    """A side that will train on the other's tables."""
    backends = backends_of(study)
    return Plan(study, backends, tuple(cases_of(study, backends)), {})


def _on_tables(side: Plan, data: Plan, places: dict[int, int]) -> Plan:
    """The side's cases that have a partner in `data`, in that order and on its tables."""
    cases = (
        msgspec.structs.replace(side.cases[own], checksum=data.cases[partner].checksum)
        for partner, own in places.items()
    )
    return replace(side, cases=tuple(cases), tables=data.tables)


def _renumbered(run: StoredRun, places: Sequence[int]) -> list[Any]:
    return [
        msgspec.structs.replace(record, case=places[record.case])
        if hasattr(record, "case")
        else record
        for record in run.records
    ]


def compare_plans(
    base: Plan,
    new: Plan,
    names: tuple[str, str],
    terms: Terms,
    context: Context,
    only: Collection[CaseKey] | None = None,
) -> Compared:
    """Cases that both sides have are measured live. A new one is run once, to see that it works."""
    found = match(base.cases, new.cases, renamed=True)
    places = {i: j for i, j in found.items() if only is None or key_of(new.cases[i]) in only}
    shared = replace(new, cases=tuple(new.cases[index] for index in places))
    live = LiveComparison([_on_tables(base, new, places), shared], terms, context)
    judgement, (base_run, new_run) = live.judge(*names), live.runs()
    records = _renumbered(new_run, list(places))
    if only is None and (added := [i for i in range(len(new.cases)) if i not in found]):
        alone = run_plan(replace(new, cases=tuple(new.cases[i] for i in added)), context)
        first = judge_stored(
            None,
            alone,
            [limit for limit in terms.limits if any(map(limit.picks, alone.header.cases))],
        )
        judgement = replace(judgement, rows=judgement.rows + first.rows, added=first.added)
        records += _renumbered(alone, added)
    gone = vanished(base.cases, found.values()) if only is None else ()
    whole = replace(new_run, header=msgspec.structs.replace(new_run.header, cases=new.cases))
    return Compared(
        replace(judgement, rows=judgement.rows + gone),
        [base_run, replace(whole, records=tuple(records))],
    )


def compare_backends(
    study: Study,
    a: str,
    b: str,
    terms: Terms,
    context: Context,
    only: Collection[CaseKey] | None = None,
) -> Compared:
    try:
        parse_backend(b)
    except BenchError as error:
        raise Untestable(str(error)) from error
    base, new = (replace(study, run=replace(study.run, backend=(spec,))) for spec in (a, b))
    plans, names = [unread(base), make_plan(new)], (without_places(a), without_places(b))
    before = {key_of(case): index for index, case in enumerate(plans[0].cases)}
    keys = {index: key_of(case) for index, case in enumerate(plans[1].cases)}
    places = {
        i: before[key] for i, key in keys.items() if key in before and key in (only or before)
    }
    if not places:
        raise BenchError(
            f"{names[0]} and {names[1]} have no case in common. "
            "Choose a --model, --loop and --device that both support."
        )
    shared = replace(plans[1], cases=tuple(plans[1].cases[index] for index in places))
    sides = [_on_tables(plans[0], plans[1], places), shared]
    live = LiveComparison(sides, replace(terms, must_start=True), context)
    return Compared(live.judge(*names), live.runs())


def _revision(request: StudyRequest, tree: Tree, name: str, error: type[BenchError]) -> Plan:
    """A revision that has no such study file yet gets the working tree's, with its own code."""
    if isinstance(path := request.source, str | Path) and not tree.locate(path).exists():
        tree = replace(tree, moved=((Path(path).absolute(),) * 2, *tree.moved))
    try:
        return unread(request.load(tree))
    except BenchError as cause:
        raise error(f"At {name}: {cause}") from cause


def _shared_by_both(base: Study, new: Study) -> Iterator[str]:
    """What a reader may take to differ between two revisions, and cannot."""
    old, now = datasets_of(base), datasets_of(new)
    for name in old.keys() & now.keys():
        if replace(old[name], own=now[name].own) != now[name]:
            yield f"The settings of {name} differ. Both sides used the working tree's data."
    for name, model in new.models.items():
        file = Path((model.code or "").rpartition(":")[0])
        outside = file.suffix == ".py" and base.tree.locate(file) == file
        if outside or model.code in new.objects:
            yield f"The code of {name} is not in the repository, so both sides ran the same."


def compare_revisions(
    request: StudyRequest,
    base: str,
    terms: Terms,
    context: Context,
    new: str | None = None,
    only: Collection[CaseKey] | None = None,
) -> Compared:
    """A commit, or else the working tree, against `base`. The data is always the working tree's."""
    commit, study = revisions.resolve(base), request.load()
    base_name = commit[:8] if commit.startswith(base) else f"{base} ({commit[:8]})"
    with ExitStack() as stack:
        before = _revision(
            request, stack.enter_context(revisions.checked_out(commit)), base_name, BenchError
        )
        if new is None:
            head, _, dirty = (current_commit() or "").partition("-")
            name = f"the working tree ({head[:8]}{' with changes' * bool(dirty)})"
            after = make_plan(study, before.cases)
        else:
            side = _revision(
                request,
                stack.enter_context(revisions.checked_out(new)),
                name := new[:8],
                Untestable,
            )
            data = make_plan(study, (*before.cases, *side.cases))
            after = _on_tables(side, data, match(side.cases, data.cases, renamed=True))
        compared = compare_plans(before, after, (base_name, name), terms, context, only)
    judgement = compared.judgement.noting(*_shared_by_both(before.study, study))
    return replace(compared, judgement=judgement)
