"""Judging a run against its history, and measuring suspects again before failing it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bench.analysis.changes import exact
from bench.analysis.labels import counted
from bench.analysis.summary import grouped
from bench.core.errors import BenchError
from bench.gate import rows, rules, stored
from bench.gate.baseline import History
from bench.gate.judgement import STATUS, Judgement, Row
from bench.gate.sides import Side, changes, sides_of, worker
from bench.store.outcome import Outcome
from bench.store.records import Case
from bench.store.run import Run

MeasureAgain = Callable[[Sequence[Case]], Run]
_Seen = dict[tuple[int, str], list[Row]]  # by case and metric, each measurement's row


def _beyond(row: Row) -> bool:
    """Over its threshold or budget, whether or not that is proved."""
    doubtful = row.verdict == "inconclusive" and row.loss > 1 + (row.threshold or float("inf"))
    return row.verdict == "worse" or doubtful


def _repeatable(seen: Sequence[Row]) -> bool:
    return len(seen) > 1 and seen[-1].metric in rules.ERRORS and seen[-1].new == seen[-2].new


def _confirmed(seen: Sequence[Row]) -> bool:
    enough = len(seen) >= rules.LEAST_MEASUREMENTS or _repeatable(seen)
    return enough and all(row.verdict == "worse" for row in seen[-2:])


def _open(seen: Sequence[Row], strict: bool) -> bool:
    """Whether another measurement could change whether this metric fails the check."""
    last = seen[-1]
    if last.metric == STATUS or _repeatable(seen) or _confirmed(seen):
        return False
    near = last.verdict == "inconclusive" and last.threshold is not None
    unsure = near and (strict or len(seen) < rules.LEAST_MEASUREMENTS)
    return (_beyond(last) or unsure) and len(seen) < rules.MEASUREMENTS


def _concluded(seen: Sequence[Row]) -> Row:
    if len(seen) == 1 or seen[-1].metric == STATUS:
        return seen[-1]
    row = seen[-1] if _confirmed(seen) or seen[-1].verdict != "worse" else seen[-2]
    told = f"measured {len(seen)} times"
    return replace(row, reason=f"{row.reason}; {told}" if row.reason else told)


def _wanted(suspects: Sequence[tuple[int, str]], cases: Sequence[Case]) -> list[Case]:
    """A case's memory depends on what ran before it in its process, so that runs again too."""
    indices = {index for index, _ in suspects}
    shared = {worker(cases[index]) for index, metric in suspects if metric.endswith("_mb")}
    return [case for i, case in enumerate(cases) if i in indices or worker(case) in shared]


def _notes(baselines: Sequence[Sequence[Side]], machine: str) -> list[str]:
    sizes = sorted({len(baseline) for baseline in baselines if baseline})
    if not sizes:
        return [f"There is no history for these cases on {machine} yet. This run starts it."]
    if sizes[0] < rules.BASELINE_RUNS:
        held = counted(sizes[0], "run")
        return [f"The baseline has only {held} of the {rules.BASELINE_RUNS} that it will keep."]
    return []


def judge_run(
    run: Run,
    earlier: Sequence[Run],
    measure_again: MeasureAgain,
    *,
    named: bool = True,
    accept: bool = False,
    strict: bool = False,
) -> tuple[Judgement, Outcome]:
    """`earlier` is oldest first. Backends that were not `named` may be unavailable."""
    header, sides, history = run.header, sides_of(run), History(earlier, run)
    baselines = [history.baseline(index) for index in range(len(sides))]

    measurements: dict[int, list[Side]] = {}

    def judge(index: int, side: Side) -> list[Row]:
        side = replace(side, label=sides[index].label)
        measurements.setdefault(index, []).append(side)
        if not (side.result.ok or baselines[index]):
            problem = side.result.row
            return [rows.row(side, STATUS, "worse", f"{problem.status}: {problem.reason}")]
        return stored.judge(baselines[index], measurements[index], header.limits, len(sides))

    seen: _Seen = {}
    excused = []
    for index, side in enumerate(sides):
        status, reason = side.result.row.status, side.result.row.reason
        if status == "unavailable" and not named and (accept or not baselines[index]):
            excused.append(f"{side.case.backend} is unavailable here: {reason}")
        else:
            seen |= {(index, row.metric): [row] for row in judge(index, side)}

    while suspects := [key for key, found in seen.items() if _open(found, strict)]:
        again = measure_again(_wanted(suspects, header.cases))
        fresh = {exact(side.case): side for side in sides_of(again)}
        for index, keys in grouped(suspects, lambda key: key[0]).items():
            if not (repeated := fresh.get(exact(header.cases[index]))):
                raise BenchError(
                    f"The data of {header.cases[index].dataset} changed while it was being "
                    "checked. Check again."
                )
            found = {row.metric: row for row in judge(index, repeated)}
            for _, metric in keys:  # a case that fails this time has only its status to give
                seen[index, metric].append(found.get(metric) or found[STATUS])

    concluded = [(index, _concluded(found)) for (index, _), found in seen.items()]
    used = sorted({(b.run.header.created, b.run.header.id) for bs in baselines for b in bs})
    judgement = Judgement(
        base=f"{counted(len(used), 'earlier run')} from {used[0][1]}" if used else "",
        new=header.name or header.id,
        rows=(*dict.fromkeys(row for _, row in concluded), *map(rows.vanished, history.vanished())),
        changed=changes((b[0], side) for b, side in zip(baselines, sides, strict=True) if b),
        added=tuple(
            s.label for b, s in zip(baselines, sides, strict=True) if s.result.ok and not b
        ),
        notes=(
            *_notes(baselines, header.machine.name),
            *dict.fromkeys(excused),
            *rows.idle_limits(header.limits, header.cases),
        ),
        strict=strict,
        accepted=accept,
    )
    if not accept and any(
        r.verdict == "worse" and r.ratio and not r.over_budget for r in judgement.rows
    ):
        hint = "If the change is deliberate, check again with --accept to make it the baseline."
        judgement = replace(judgement, notes=(*judgement.notes, hint))
    barred = {
        index
        for index, row in concluded
        if judgement.counts_against(row) or (_beyond(row) and not accept)
    }
    if not accept:  # what is stored is the first measurement, even where later ones cleared it
        barred |= {index for (index, _), found in seen.items() if found[0].verdict == "worse"}
    return judgement, Outcome(
        result="accepted" if accept else "failed" if judgement.finding else "passed",
        barred=tuple(sorted(barred)),
    )
