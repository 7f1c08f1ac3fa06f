"""Backends at the same work."""

from collections.abc import Sequence

from bench.analysis.accuracy import error_ratio
from bench.analysis.speed import SPEED_MARGIN, times_as_long
from bench.analysis.summary import ERROR_MARGIN, Result
from bench.core.labels import grouped, listing
from bench.core.metrics import ERRORS
from bench.findings.backends import ErrorGap, NoErrorGap, Race, Tally
from bench.output import numbers

_OPENINGS = {
    "stock": "As usually written (stock loops)",
    "tuned": "In our faster loops (tuned loops)",
    "compiled": "In the compiled loops",
    "": "Of the backends",
}


def _backends(results: Sequence[Result], word: str = "and") -> str:
    return listing((result.row.backend for result in results), word)


def _as_long(slow: Result, fast: Result) -> str:
    return numbers.roughly(times_as_long(slow.row.train_s, fast.row.train_s))


def race(found: Race) -> str:
    first, name, clauses = found.first, found.first.row.backend, []
    if found.unsure:
        why = " on one seed" if len(first.timed) == 1 else ""
        clauses.append(
            f"Cannot tell{why} whether {name} is faster than {_backends(found.unsure, 'or')}"
        )
    if found.equal:
        equal = _backends([first, *found.equal])
        clauses.append(f"{equal} are equally fast to within {SPEED_MARGIN:.0%}")
    if found.slower:
        slower = listing(f"{r.row.backend} takes {_as_long(r, first)}" for r in found.slower)
        clauses.append(
            f"{slower} as long as {name}" if clauses else f"{name} is fastest; {slower} as long"
        )
    return "; ".join(clauses) + (", by estimate." if first.estimated else ".")


def tally(found: Tally, *, naming_device: bool) -> str:
    total = len(found.races)
    if found.wins:
        (first, most), *others = found.wins
        share = f" in {most} of {total} comparisons" if most < total else ""
        text = listing([f"{first} is fastest{share}", *(f"{name} in {n}" for name, n in others)])
        if close := total - sum(n for _, n in found.wins):
            text += f", with {close} too close to call"
    elif all(len(each.first.timed) == 1 for each in found.races):
        text = "one seed cannot show which is fastest"
    else:
        text = "none is clearly fastest"
    opening = _OPENINGS[found.loop] + (f" on {found.device}" if naming_device else "")
    if not found.gains:
        return f"{opening}, {text}{', by estimate' if found.estimated else ''}."
    span = " to ".join(dict.fromkeys(numbers.roughly(end(found.gains)) for end in (min, max)))
    speed = f"an estimated {span}" if found.estimated else span
    return f"{opening}, {text}. They train at {speed} the speed of stock."


def error_gap(found: ErrorGap | NoErrorGap) -> str:
    if isinstance(found, NoErrorGap):
        how = f"agree within {ERROR_MARGIN:.0%}" if found.agree else "show no clear gap"
        return f"The backends' errors {how}."
    by_metric, clauses = grouped(found.widest, lambda gap: gap.metric), []
    for metric in ERRORS:
        clauses += [
            f"{gap.one.row.backend}'s {metric.upper()} is "
            f"{numbers.gap_to(error_ratio(gap.one, gap.other, metric))} {gap.other.row.backend}'s"
            for gap in by_metric.get(metric, ())
        ] or [f"{metric.upper()} shows no clear gap"]
    return f"{'; '.join(clauses)}."


def error_gaps(found: Sequence[ErrorGap | NoErrorGap]) -> str:
    """Over all datasets."""
    if datasets := [gap.rivals[0].row.dataset for gap in found if isinstance(gap, ErrorGap)]:
        return f"The backends' errors differ on {listing(dict.fromkeys(datasets))}."
    if found:
        return "The backends' errors do not clearly differ."
    return "One seed cannot show whether the backends' errors differ."
