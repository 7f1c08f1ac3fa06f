"""Reasons to doubt a whole run: its data leaks, it is unfinished, or its times are disturbed."""

from collections.abc import Iterable

from bench.core.labels import counted, grouped, listing
from bench.core.profile import Profile
from bench.stats.noise import disturbed_trials
from bench.store.run import StoredRun


def data_doubts(profiles: Iterable[Profile]) -> list[str]:
    """Each dataset's caveat, and once each leaking column that the caveat does not own up to."""
    found = {}
    for profile in profiles:  # a sweep over rows has several of one dataset
        if profile.caveat:
            found[profile.dataset, ""] = profile.caveat
        for leak in profile.leaks:
            column = leak[: leak.find('" ') + 1]
            if not (column in profile.caveat and "leak" in profile.caveat.lower()):
                found[profile.dataset, column] = leak
    return [f"{dataset}: {text}" for (dataset, _), text in found.items()]


def doubts(run: StoredRun) -> tuple[str, ...]:
    found = data_doubts(run.profiles.values())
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
        times = ((t.metrics["train_s"], t.metrics.get("train_queued_s", 0.0)) for t in trials)
        if waited := disturbed_trials(times):
            found.append(
                f"{machine if len(machines) > 1 else 'The machine'} was too noisy to trust the "
                f"times: {waited} of {counted(len(trials), 'trial')} had to wait for a core. "
                "Run again when it is idle; the errors stand."
            )
    if run.trials and missing <= 0 and run.trained_nothing:
        networks = any(case.definition.has_loops for case in run.header.cases)
        found.append(f"No {'network' if networks else 'model'} was trained.")
    for versions in run.versions:
        for name, value in versions.overridden.items():
            text = f"{versions.backend} ran with {name}={value}, not with the value that you set."
            if name == "KERAS_BACKEND":
                text += " For Keras on another back end, use --backend keras-jax or keras-torch."
            found.append(text)
    return tuple(dict.fromkeys(found))


def environments(run: StoredRun) -> list[str]:
    """Which backends did not run in the user's own Python, and why."""
    apart = {
        f"{v.backend} {v.version} ({v.own_environment})": 0
        for v in run.versions
        if v.own_environment
    }
    return [f"Ran in environments of their own: {listing(apart)}."] if apart else []
