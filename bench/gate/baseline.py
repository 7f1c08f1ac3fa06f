"""Which earlier runs `check` measures a case against."""

from collections.abc import Sequence
from itertools import islice

import msgspec

from bench.analysis.changes import unversioned
from bench.gate.rules import BASELINE_RUNS
from bench.gate.sides import Side, match, sides_of
from bench.store.run import Run

_Place = tuple[Run, int]  # a run, and a case's place in it


def _trusted(places: Sequence[_Place]) -> list[_Place]:
    """The first few passing runs since the last accepted one, so that slow creep adds up.

    Runs that `check` did not make can start a history, but cannot add to one that it keeps.
    """
    kept: list[_Place] = []
    checked = False
    for run, index in places:
        outcome = run.outcome
        checked = checked or outcome is not None
        if outcome is None:
            kept += [] if checked else [(run, index)]
        elif outcome.result != "pending" and index not in outcome.barred:
            kept = [] if outcome.result == "accepted" else kept
            kept.append((run, index))
    return list(islice(filter(_whole, kept), BASELINE_RUNS))


def _whole(place: _Place) -> bool:
    run, index = place
    here = run.header.machine.name
    good = [t for t in run.trials if t.case == index and t.status == "ok" and t.machine == here]
    return len(good) == len(run.header.seeds)


class History:
    """The earlier runs that this machine made one trial at a time, as seen from a new run."""

    def __init__(self, runs: Sequence[Run], new: Run) -> None:
        self._new = new
        self._sides: dict[int, list[Side]] = {}
        self._runs: list[tuple[Run, dict[int, int], list[bytes]]] = []
        known: dict[bytes, tuple[dict[int, int], list[bytes]]] = {}  # most repeat one study
        for run in runs:
            header = run.header
            alike = header.machine.name == new.header.machine.name and header.jobs == 1
            if alike and header.id != new.header.id:
                if (study := msgspec.json.encode(header.cases)) not in known:
                    keys = list(map(unversioned, header.cases))
                    known[study] = match(header.cases, new.header.cases), keys
                self._runs.append((run, *known[study]))

    def _sides_of(self, run: Run) -> list[Side]:
        if id(run) not in self._sides:
            self._sides[id(run)] = sides_of(run)
        return self._sides[id(run)]

    def baseline(self, index: int) -> list[Side]:
        """Runs of the very same case, or failing those, of the case as it was last set up."""
        lineages: dict[bytes, list[_Place]] = {}
        for run, places, keys in self._runs:
            if index in places:
                key = keys[places[index]]
                lineages[key] = lineages.pop(key, [])  # the latest goes last
                lineages[key].append((run, places[index]))
        same = lineages.get(unversioned(self._new.header.cases[index]), [])
        for lineage in (same, *reversed(lineages.values())):
            if trusted := _trusted(lineage):
                return [self._sides_of(run)[place] for run, place in trusted]
        return []

    def vanished(self) -> list[Side]:
        """Cases of the last run that did not fail. Of several studies, the nearest counts."""
        checked = [e for e in self._runs if (o := e[0].outcome) and o.result in _GOOD]
        earlier = checked or [entry for entry in self._runs if entry[0].outcome is None]
        if not earlier:
            return []
        run, places, _ = max(reversed(earlier), key=lambda entry: len(entry[1]))
        return [s for i, s in enumerate(self._sides_of(run)) if i not in places.values()]


_GOOD = ("passed", "accepted")
