"""The gates' own code over a recorded trace. All its rows time the same code."""

import csv
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, median

from msgspec.structs import replace
from tabulate import tabulate

from bench.analysis.summary import grouped
from bench.gate import live, rules
from bench.gate.compare import compare_runs
from bench.gate.confirm import judge_run
from bench.gate.estimates import PROCESSES
from bench.gate.judgement import Row
from bench.gate.sides import sides_of
from bench.core.records import FORMAT, Case, Header, Machine, Trial
from bench.store.run import Run

TRACE = Path(__file__).with_name("timings.csv")
REPEATS = 5
COLUMNS = {
    "wall_s": "train_s",
    "cpu_s": "train_cpu_s",
    "calibration_wall_s": "calibration_s",
    "calibration_cpu_s": "calibration_cpu_s",
    "predict_s": "predict_s",
    "predict_latency_s": "predict_latency_s",
    "peak_rss_mb": "peak_rss_mb",
}

Sample = dict[str, float]
Samples = Sequence[Sample]
Change = Callable[[Sample], Sample]
Gate = Callable[[Sequence[Samples], Change], bool]  # whether it reports a regression


def read(trace: Path) -> list[Sample]:
    with trace.open() as file:
        rows = list(csv.DictReader(file))
    samples = [
        {name: float(text) for name, text in row.items() if name != "phase"}
        | {"phase": ("block", "p1", "p4").index(row["phase"])}
        for row in rows
    ]
    return sorted(samples, key=lambda sample: sample["start_s"])


def changes(typical_s: float, sizes: Sequence[float]) -> Iterator[tuple[str, Change]]:
    yield "unchanged", lambda sample: sample
    for size in sizes:
        yield (
            f"{size:.0%} work",
            lambda s, size=size: s | {name: s[name] * (1 + size) for name in ("wall_s", "cpu_s")},
        )
    for size in sizes:
        yield (
            f"{size:.0%} sleep",
            lambda s, size=size: s | {"wall_s": s["wall_s"] + size * typical_s},
        )


def as_run(samples: Samples, repeats: int, name: str = "new") -> Run:
    """Every `repeats` samples are one case."""
    case = Case(dataset="trace", model="", backend="torch", loop="tuned", device="cpu", threads=1)
    header = Header(
        format=FORMAT,
        id=name,
        created="",
        product="",
        command="",
        study={},
        machine=Machine(name="traced", cpu="", cores=2),
        seeds=tuple(range(repeats)),
        cases=tuple(replace(case, model=str(i)) for i in range(len(samples) // repeats)),
    )
    trials = (
        Trial(
            case=i // repeats,
            seed=i % repeats,
            status="ok",
            machine="traced",
            n_test=1,
            **{field: sample.get(column) for column, field in COLUMNS.items()},
        )
        for i, sample in enumerate(samples)
    )
    return Run(Path(), header, tuple(trials))


def _alarm(rows: Sequence[Row]) -> bool:
    return any(row.verdict == "worse" for row in rows)


def ab(sides: Sequence[Samples], change: Change) -> bool:
    base, new, taken = sides[0], list(map(change, sides[1])), []

    def measure_pair(pair: int) -> bool:
        taken.append(pair)
        return True

    def look() -> list[Row]:
        old, now = (sides_of(as_run(side[: len(taken)], len(taken)))[0] for side in (base, new))
        return live.judge(old, now, (), 1)

    pairs = min(len(base), rules.LOOKS[-1])
    return _alarm(live.until_decided(measure_pair, look, out_of_time=lambda: len(taken) >= pairs))


def _first_case(samples: Samples, change: Change) -> Run:
    return as_run([*map(change, samples[:REPEATS]), *samples[REPEATS:]], REPEATS)


def check(runs: Sequence[Samples], change: Change) -> bool:
    """The last few runs are the measurements, and those before them the history."""
    earlier = [as_run(run, REPEATS, str(i)) for i, run in enumerate(runs[: -rules.MEASUREMENTS])]
    measurements = (_first_case(run, change) for run in runs[-rules.MEASUREMENTS :])
    return judge_run(next(measurements), earlier, lambda cases: next(measurements))[0].finding


def compare(runs: Sequence[Samples], change: Change) -> bool:
    return compare_runs(as_run(runs[0], REPEATS), _first_case(runs[1], change)).finding


def mean_rule(runs: Sequence[Samples], change: Change) -> bool:
    """pytest-benchmark's `mean:5%`, on the same samples."""
    old, new = (sides_of(run) for run in (as_run(runs[0], REPEATS), _first_case(runs[1], change)))
    return any(
        fmean(b.result.times.values()) > 1.05 * fmean(a.result.times.values())
        for a, b in zip(old, new, strict=True)
    )


def live_trials(samples: Samples) -> tuple[list[list[Samples]], list[list[Samples]]]:
    """One trial per group of processes; then each from later pairs, and the other way round."""
    independent, overlapping = [], []
    for group in grouped((s for s in samples if s["phase"] == 2), lambda s: s["group"]).values():
        sides = [[s for s in group if s["slot"] % 2 == side] for side in (0, 1)]
        independent.append(sides)
        for start in range(0, len(sides[0]), PROCESSES):
            turned = [side[start:] + side[:start] for side in sides]
            overlapping += [turned, turned[::-1]]
    return independent, overlapping


def stored_trials(
    samples: Samples, cases: int, history: int, measurements: int
) -> tuple[list[list[Samples]], list[list[Samples]]]:
    """A run is consecutive samples of one process. Independent trials share no sample."""
    size = cases * REPEATS
    stints = grouped(samples, lambda s: (s["process"], s["phase"])).values()
    runs = [stint[i : i + size] for stint in stints for i in range(0, len(stint) - size + 1, size)]
    runs.sort(key=lambda run: run[0]["start_s"])
    draw, spent = random.Random(0), set()
    independent, overlapping = [], []
    for first in runs:
        # Each measurement is the next to start in another process, so a burst can span them.
        chosen = [first]
        for run in runs:
            last = chosen[-1][-1]
            later = run[0]["start_s"] > last["start_s"] and run[0]["process"] != last["process"]
            chosen += [run] * (later and len(chosen) < measurements)
        others = [r for r in runs if all(r[0]["group"] != c[0]["group"] for c in chosen)]
        if len(chosen) < measurements or len(others) < history:
            continue
        overlapping.append([*draw.sample(others, history), *chosen])
        unused = [run for run in others if id(run) not in spent]
        if spent.isdisjoint(map(id, chosen)) and len(unused) >= history:
            independent.append([*draw.sample(unused, history), *chosen])
            spent.update(map(id, independent[-1]))
    return independent, overlapping


def main(trace: Path, stride: int) -> None:
    samples = read(trace)
    typical_s = median(sample["cpu_s"] for sample in samples)
    processes = len({sample["process"] for sample in samples})
    print(
        f"{trace.name}: {len(samples):,} timings of {typical_s * 1e3:.0f} ms, {processes} processes"
    )
    print("Regressions reported. Stored runs are slowed in one case of the several.\n")
    most = rules.MEASUREMENTS
    gates: list[tuple[str, Gate, tuple[list[list[Samples]], list[list[Samples]]]]] = [
        ("ab", ab, live_trials(samples)),
        ("check, 4 cases, 5 earlier runs", check, stored_trials(samples, 4, 5, most)),
        ("check, 4 cases, 1 earlier run", check, stored_trials(samples, 4, 1, most)),
        ("check, 20 cases, 5 earlier runs", check, stored_trials(samples, 20, 5, most)),
        ("compare, 4 cases", compare, stored_trials(samples, 4, 1, 1)),
        ("mean:5%, 4 cases", mean_rule, stored_trials(samples, 4, 1, 1)),
    ]
    kinds = dict(changes(typical_s, (0.05, 0.10, 0.20)))
    table = []
    for name, gate, (independent, overlapping) in gates:
        for kind, trials in (("independent", independent), ("overlapping", overlapping[::stride])):
            found = (sum(gate(trial, change) for trial in trials) for change in kinds.values())
            cells = [f"{n} ({n / len(trials):.1%})" for n in found] if trials else []
            table.append([name, f"{len(trials)} {kind}", *cells])
    print(tabulate(table, ["Gate", "Trials", *kinds], "pipe"))
