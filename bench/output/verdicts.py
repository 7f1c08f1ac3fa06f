"""A judgement as a document. In Markdown it reads as a pull-request comment."""

from collections.abc import Iterable, Iterator, Sequence

from bench.core.labels import counted, grouped, listing
from bench.core.metrics import METRICS
from bench.gate.judgement import GRAVEST_FIRST, STATUS, Judgement, Loosening, MetricVerdict
from bench.output.document import Document, Section
from bench.output.numbers import ABSENT, duration, figure, percent, rate, times

_FEW_CASES = 2  # up to which every row is listed in full
_MOST_CHANGES, _MOST_HOTSPOTS = 12, 5


def label(metric: str) -> str:
    return METRICS[metric].label if metric in METRICS else metric


def _label_of(row: MetricVerdict) -> str:
    is_work = row.backend in ("pytest", "command")
    return "time" if is_work and row.metric == "train_s" else label(row.metric)


def amount(metric: str, value: float | None) -> str:
    if value is None:
        return ABSENT
    unit = METRICS[metric].unit
    show = duration if unit == "s" else rate if unit == "rows/s" else figure
    return show(value) + (" MB" if unit == "MB" else "")


def ratio(value: float | None) -> str:
    """To the same places on both sides of 1, so that a column lines up."""
    return f"{value:.2f}×" if value and 0.1 <= value < 10 else times(value)


def interval(row: MetricVerdict) -> str:
    if row.low is None or row.high is None:
        return ABSENT
    return f"{ratio(row.low).removesuffix('×')}–{ratio(row.high).removesuffix('×')}"


def _unjudged(row: MetricVerdict) -> bool:
    return row.verdict == "inconclusive" and row.threshold is None and row.ratio is not None


def _headline(judgement: Judgement) -> str:
    rows, sides = judgement.rows, " against ".join(filter(None, [judgement.new, judgement.base]))
    cases = len({row.case for row in rows} | set(judgement.added))

    def share(chosen: Iterable[MetricVerdict]) -> str:
        return f" in {len({row.case for row in chosen})} of {cases} cases" if cases > 1 else ""

    if worse := [r for r in rows if r.verdict == "worse" and judgement.counts_against(r)]:
        return f"Worse{share(worse)}: {sides}"
    if broken := [row for row in rows if row.verdict == "broken"]:
        return f"Broken on both sides{share(broken)}: {sides}"
    if judgement.accepted:
        return f"Accepted as the new baseline: {sides}"
    if len(judgement.added) == cases:
        return f"Nothing to compare with yet: {judgement.new}"
    if any(map(_unjudged, rows)):
        return f"Not fully compared{share(filter(_unjudged, rows))}: {sides}"
    if judgement.judged_nothing:
        return f"Nothing was judged: {sides}"
    if (verdict := judgement.verdict) == "same":
        return f"No regression{f' in {cases} cases' * (cases > 1)}: {sides}"
    return f"{verdict.capitalize()}{share(r for r in rows if r.verdict == verdict)}: {sides}"


def _details(rows: Sequence[MetricVerdict], *, naming: bool) -> Section:
    """The gravest cases first, each named once, as a line of its own if it is the only one."""
    cases = sorted(
        grouped(rows, lambda row: row.case).values(),
        key=lambda group: min(GRAVEST_FIRST.index(row.verdict) for row in group),
    )
    several = len(cases) > 1 or naming
    lines = (
        (
            *[row.case if row is group[0] else ""] * several,
            _label_of(row),
            amount(row.metric, row.base),
            amount(row.metric, row.new),
            ratio(row.ratio),
            interval(row),
            "not judged" if _unjudged(row) else row.verdict.replace("worse", "WORSE"),
        )
        for group in cases
        for row in group
    )
    return Section(
        headers=(*["Case"] * several, "Metric", "Base", "New", "Ratio", "Interval", "Verdict"),
        rows=tuple(lines),
        numeric=frozenset({"Base", "New", "Ratio", "Interval"}),
        notes=(f"Case: {rows[0].case}.",) if cases and not several else (),
    )


def _overview(rows: Sequence[MetricVerdict]) -> Section:
    metrics = [metric for metric in METRICS if any(r.metric == metric and r.ratio for r in rows)]
    cases = grouped((row for row in rows if row.ratio), lambda row: row.case)
    ratios = {
        (row.case, row.metric): f"({ratio(row.ratio)})" if _unjudged(row) else ratio(row.ratio)
        for row in rows
    }
    headers = tuple(label(metric).removeprefix("predicted ") for metric in metrics)
    return Section(
        title="Every case, new ÷ base" * bool(cases),
        headers=("Case", *headers),
        rows=tuple((case, *(ratios.get((case, m), ABSENT) for m in metrics)) for case in cases),
        numeric=frozenset(headers),
        notes=("Ratios in brackets were not judged.",) * any(map(_unjudged, rows)),
    )


def _reasons(rows: Sequence[MetricVerdict]) -> Iterator[str]:
    """Each reason once, however many rows share it."""
    several = len({row.case for row in rows}) > 1
    told = (
        row
        for row in rows
        if row.reason and (row.threshold or row.verdict != "same" or row.metric == STATUS)
    )
    for reason, group in grouped(told, lambda row: str(row.reason)).items():
        cases = list(dict.fromkeys(row.case for row in group))
        metrics = listing(dict.fromkeys(map(_label_of, group)))
        where = cases[0] if len(cases) == 1 else counted(len(cases), "case")
        subject = f"{metrics} of {where}" if several else metrics
        yield f"{subject[0].upper()}{subject[1:]}: {reason.removesuffix('.')}."


def changed(changes: Sequence[str]) -> str:
    more = [f"{len(changes) - _MOST_CHANGES} more"] * (len(changes) > _MOST_CHANGES)
    return ", ".join([*changes[:_MOST_CHANGES], *more]) or "nothing that a run records"


def _notes(judgement: Judgement) -> Iterator[str]:
    yield from _reasons(judgement.rows)
    compared = any(row.ratio or row.metric == STATUS for row in judgement.rows)
    if compared and not judgement.of_work:
        yield f"Changed: {changed(judgement.changed)}."
    if compared and judgement.added:
        yield f"New, with nothing to compare with: {'; '.join(judgement.added)}."
    by_case = grouped(judgement.hotspots, lambda hotspot: hotspot.case)
    for case, grown in list(by_case.items())[:_MOST_HOTSPOTS]:
        where = f" in {case}" * (len({row.case for row in judgement.rows}) > 1)
        shares = (
            f"{h.function} from {percent(h.base_share)} to {percent(h.new_share)}" for h in grown
        )
        yield f"Where the time went{where}, in shares of the base's time: {listing(shares)}."
    yield from judgement.notes


def _loosening(found: Loosening) -> str:
    show = percent if found.limit == "threshold" else "{:,g}".format
    change = "is removed" if found.new is None else f"becomes {show(found.new)}"
    return f"The {found.limit} of {show(found.base)} for {label(found.metric)} {change}."


def verdicts(judgement: Judgement) -> Document:
    rows = judgement.rows
    few = len({row.case for row in rows}) <= _FEW_CASES
    listed = [row for row in rows if few or (row.verdict != "same" and not _unjudged(row))]
    details, same = (
        _details(listed, naming=not few),
        {row.case for row in rows} - {row.case for row in listed},
    )
    in_one_line = (
        [f"The same: {counted(len(same), 'benchmark')}."] if judgement.of_work and same else []
    )
    summary = Section(
        title=_headline(judgement),
        headers=details.headers,
        rows=details.rows,
        numeric=details.numeric,
        notes=(*details.notes, *in_one_line, *_notes(judgement)),
    )
    data = {
        "base": judgement.base,
        "new": judgement.new,
        "verdict": judgement.verdict,
        "finding": judgement.finding,
        "accepted": judgement.accepted,
        "changed": judgement.changed,
        "added": judgement.added,
        "hotspots": judgement.hotspots,
        "loosened": judgement.loosened,
        "notes": judgement.notes,
        "rows": rows,
    }
    sections = [summary] if few or judgement.of_work else [summary, _overview(rows)]
    if loosened := tuple(map(_loosening, judgement.loosened)):
        sections.insert(0, Section(title="This change loosens the limits", notes=loosened))
    return Document(sections=tuple(sections), data=data)
