"""Two sides, measured now and judged: where the gate's three parts meet."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace as with_fields

from bench.analysis.changes import match
from bench.core.errors import BenchError
from bench.core.labels import labels
from bench.core.limits import Limit, with_threshold
from bench.core.tree import project_root
from bench.gate.compare import changes, samples_of
from bench.gate.judge import Limits, judge, loosenings, open_metrics, slowdown, vanished
from bench.gate.judgement import Judgement, Untestable
from bench.gate.measure import Measure
from bench.gate.pairs import can_share_core
from bench.gate.request import Request
from bench.gate.samples import Samples
from bench.gate.series import Series
from bench.gate.sides import Side
from bench.gate.tables import on_rows_of
from bench.preparing.profile import profile
from bench.running.plan import Plan, make_plan
from bench.running.recorder import run_of
from bench.running.runner import new_header, run_plan
from bench.store.encoding import as_stored
from bench.store.run import StoredRun

_CHECK = Limit(threshold={"train_s": 0.05})


def limits_of(given: Sequence[Limit], request: Request, *, fine: bool) -> Limits:
    return Limits(with_threshold(given if fine else (_CHECK, *given), request.threshold), fine)


def _renumbered(run: StoredRun, places: Sequence[int]) -> tuple[Any, ...]:
    return tuple(
        with_fields(r, case=places[r.case]) if hasattr(r, "case") else r for r in run.records
    )


def _shared_code(base: Plan, new: Plan) -> Iterator[str]:
    """What a reader may take to differ between two revisions, and cannot."""
    for old, case in zip(base.cases, new.cases, strict=True):
        file = Path((case.own_code or "").rpartition(":")[0])
        outside = file.suffix == ".py" and not file.resolve().is_relative_to(project_root())
        if old.own_code == case.own_code and (outside or case.own_code in new.study.objects):
            yield f"The code of {case.model} is not in the repository, so both sides ran the same."


def _same_work(base: Plan, new: Plan) -> dict[int, int]:
    """Between two backends, each case's partner is the one that differs in nothing else."""
    old, now = ([c.coordinates | {"backend": ""} for c in plan.cases] for plan in (base, new))
    return {index: old.index(case) for index, case in enumerate(now) if case in old}


def compare_sides(
    base: Side,
    new: Side,
    request: Request,
    *,
    fine: bool,
    backends: bool = False,
    only: Collection[int] | None = None,
    explain: bool = True,
    profiled: bool = False,
) -> tuple[Judgement, list[StoredRun]]:
    """With each side's trials, not yet stored. A case that the base lacks is run once.

    With `backends`, the sides differ only in those. `only` picks among the base's cases.
    `explain` profiles a slower training, and `profiled` gives the new run a summary of its data.
    """
    try:
        whole = make_plan(new.plan.study, base.plan.cases)
    except BenchError as error:
        raise (BenchError if only is None else Untestable)(str(error)) from error
    old, context, names = base.plan.cases, request.context, labels(whole.cases)
    found = _same_work(base.plan, whole) if backends else match(old, whole.cases, renamed=True)
    if backends and not found:
        raise BenchError(
            f"{base.name} and {new.name} have no case in common. "
            "Choose a --model, --loop and --device that both support."
        )
    places: Mapping[int, int] = {i: j for i, j in found.items() if only is None or j in only}
    before, notes = on_rows_of(base.plan, whole, places)
    plans = before, replace(whole, cases=tuple(whole.cases[index] for index in places))
    limits = replace(limits_of(request.load().limits, request, fine=fine), cases=len(places))

    series = []
    for place, (index, *cases) in enumerate(zip(places, *(p.cases for p in plans), strict=True)):
        known: dict[str, Any] = {
            "seeds": whole.study.run.seeds,
            "shared_core": can_share_core(*cases),
        }
        blank = Samples(label=names[index], case=cases[1], new=(), **known)
        series.append(Series(place, blank, lambda s, mid: open_metrics(s, limits, mid_round=mid)))
    wants_profile = partial(slowdown, limits=limits) if explain else lambda samples: False
    measure = Measure(plans, context, request.max_s, wants_profile, must_start=backends)
    measure.fill(series)

    header = with_fields(new_header(whole, context), shared_core=all(s.shares_core for s in series))
    base_run, new_run = (
        run_of(
            as_stored(with_fields(header, cases=plan.cases)),
            (pair.sides[side] for each in series for pair in each.wholes),
        )
        for side, plan in enumerate(plans)
    )
    every = [each.samples() for each in series]
    changed = changes(base_run, new_run, every)
    records, all_cases = _renumbered(new_run, list(places)), only is None and not backends
    if all_cases and (added := [i for i in range(len(whole.cases)) if i not in found]):
        alone = run_plan(replace(whole, cases=tuple(whole.cases[i] for i in added)), context)
        once = zip(added, samples_of(None, alone, {}), strict=True)
        every += [replace(samples, label=names[index]) for index, samples in once]
        records += _renumbered(alone, added)
    if {len(set(pair)) for pair in measure.interpreters} == {1}:
        notes.append("Both sides shared one environment.")
    if not backends:
        notes += dict.fromkeys(_shared_code(*plans))

    judgement = judge(every, limits, (base.name, new.name), named_backends=new_run.names_backends)
    earlier = limits_of(base.plan.study.limits, request, fine=fine)
    loosened = loosenings(zip(*(plan.cases for plan in plans), strict=True), earlier, limits)
    judgement = replace(
        judgement.noting(*notes),
        rows=judgement.rows + (vanished(old, found.values()) if all_cases else ()),
        changed=changed,
        loosened=tuple(dict.fromkeys(loosened)),
        partners={names[index]: place for index, place in places.items()},
    )
    profiles = map(profile, whole.tables.values()) if profiled else ()
    return judgement, [base_run, StoredRun(Path(), as_stored(header), (*profiles, *records))]
