"""Reasons to doubt a whole run: it is unfinished, or its times are not comparable."""

import statistics
from collections.abc import Iterator, Sequence

from bench.analysis.labels import counted, listing
from bench.analysis.summary import grouped
from bench.store.records import Trial
from bench.store.run import Run

_WAITING = 1.10  # wall time over CPU time
_UNSTEADY = 1.25  # calibration time over its median, or the reverse
_TOO_MANY = 0.2  # of the trials; medians shrug off fewer
_SHORTEST_S = 0.02  # one tick of the scheduler swamps a shorter training


def doubts(run: Run) -> tuple[str, ...]:
    found = []
    planned = len(run.header.cases) * len(run.header.seeds)
    if (missing := planned - len(run.trials)) > 0:
        found.append(
            f"This run is unfinished: it lacks {missing:,} of its {counted(planned, 'trial')}. "
            f"Finish it with: python -m bench run --resume {run.header.id}"
        )
    if run.header.jobs > 1:
        found.append(
            f"Trials ran {run.header.jobs} at a time (--jobs), sharing caches and memory: "
            "do not compare these times with times taken alone."
        )
    machines = grouped((t for t in run.trials if t.status == "ok"), lambda trial: trial.machine)
    if len(machines) > 1:
        found.append(
            f"Trials ran on unlike machines ({listing(sorted(machines))}). "
            "Each has its own rows and times; errors are pooled."
        )
    for machine, trials in machines.items():
        if signs := list(_noise(run, trials)):
            found.append(
                f"{machine if len(machines) > 1 else 'The machine'} was too noisy to trust the "
                f"times: {listing(signs)}. Run again when it is idle; the errors stand."
            )
    return tuple(found)


def _noise(run: Run, trials: Sequence[Trial]) -> Iterator[str]:
    waited: list[bool] = []
    for same in grouped(trials, lambda trial: trial.case).values():
        held = [_training_waited(run, trial) for trial in same]
        # Waiting in every trial may be the case's own, as in Keras's `fit`. Then the kernel tells.
        waited += [
            (training and not all(held)) or _waited(trial.calibration_s, trial.calibration_cpu_s)
            for trial, training in zip(same, held, strict=True)
        ]
    if sum(waited) > _TOO_MANY * len(waited):
        yield f"{sum(waited)} of {counted(len(waited), 'trial')} had to wait for a core"
    # Each worker runs the kernel with its own NumPy, so it is compared only with itself.
    cases = run.header.cases
    workers = grouped(trials, lambda t: (cases[t.case].backend, cases[t.case].threads))
    unsteady: list[bool] = []
    for same in workers.values():
        if times := [trial.calibration_s for trial in same if trial.calibration_s]:
            usual = statistics.median(times)
            unsteady += [max(time / usual, usual / time) > _UNSTEADY for time in times]
    if sum(unsteady) > _TOO_MANY * len(unsteady):
        yield (
            f"a fixed calculation ran over {_UNSTEADY - 1:.0%} off its usual time "
            f"beside {sum(unsteady)} of {counted(len(unsteady), 'trial')}"
        )


def _waited(wall_s: float | None, cpu_s: float | None) -> bool:
    return bool(wall_s and cpu_s and wall_s > _WAITING * cpu_s)


def _training_waited(run: Run, trial: Trial) -> bool:
    on_cpu = run.header.cases[trial.case].device == "cpu"  # waiting for a GPU is part of the work
    telling = on_cpu and (trial.train_s or 0) > _SHORTEST_S
    return telling and _waited(trial.train_s, trial.train_cpu_s)
