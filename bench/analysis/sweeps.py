"""Throughput along a swept setting, and where one curve overtakes another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from bench.analysis.speed import faster
from bench.analysis.summary import MEAN, Result, alike, varying
from bench.core.case import SWEPT
from bench.core.labels import grouped

_CURVE = ("backend", "device")  # what sets the curves of one sweep apart


@dataclass(frozen=True)
class Curve:
    name: str
    points: dict[int, Result]  # by the swept setting's value, ascending

    @property
    def first(self) -> Result:
        return next(iter(self.points.values()))


@dataclass(frozen=True, kw_only=True)
class Crossover:
    """`before` is faster at `low`, and `after` at `high`."""

    dataset: str
    subject: str
    axis: str
    before: str
    after: str
    low: int
    high: int


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """One model along one axis, with every other setting held."""

    dataset: str
    subject: str  # the model and what is held
    axis: str
    values: tuple[int, ...]
    curves: tuple[Curve, ...]

    @property
    def crossovers(self) -> tuple[Crossover, ...]:
        """Between curves that differ in one thing: the backend or the device."""
        return tuple(
            crossover
            for a, b in combinations(self.curves, 2)
            if sum(getattr(a.first.row, n) != getattr(b.first.row, n) for n in _CURVE) == 1
            for crossover in self._crossings(a, b)
        )

    def _crossings(self, a: Curve, b: Curve) -> Iterator[Crossover]:
        ahead = [
            (value, one.name)
            for value in sorted(a.points.keys() & b.points.keys())
            for one, other in ((a, b), (b, a))
            if faster(one.points[value], other.points[value])
        ]
        for (low, before), (high, after) in pairwise(ahead):
            if before != after:
                yield Crossover(
                    dataset=self.dataset,
                    subject=self.subject,
                    axis=self.axis,
                    before=before,
                    after=after,
                    low=low,
                    high=high,
                )


def sweeps(results: Sequence[Result]) -> tuple[Sweep, ...]:
    """For the results of one dataset."""
    differing = varying(results)
    found = []
    for axis in (axis for axis in SWEPT if axis in differing):
        swept = [r for r in results if axis in r.settings and r.row.model != MEAN]
        for group in alike(swept, axis, *_CURVE):
            group.sort(key=lambda result: getattr(result.row, axis))
            values = tuple(dict.fromkeys(getattr(result.row, axis) for result in group))
            apart = [n for n in _CURVE if n == "backend" or len({r.name([n]) for r in group}) > 1]
            held = [n for n in dict.fromkeys(("model", "loop", "device", *differing)) if n != axis]
            curves = tuple(
                Curve(name, {getattr(result.row, axis): result for result in points})
                for name, points in grouped(group, lambda r: _named(r, apart)).items()  # noqa: B023
            )
            if len(values) > 1:
                subject = group[0].name(name for name in held if name not in apart)
                dataset = group[0].row.dataset
                found.append(
                    Sweep(dataset=dataset, subject=subject, axis=axis, values=values, curves=curves)
                )
    return tuple(found)


def _named(result: Result, settings: Sequence[str]) -> str:
    return " ".join(str(result.settings[name]) for name in settings)
