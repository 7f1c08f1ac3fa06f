"""A trial that first chooses its model's settings, on its own validation rows."""

import importlib.util
import math
import site
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec.structs import replace as with_fields

from bench.running import environments
from bench.running.executor import Executor, Job, Measurement, measure
from bench.running.progress import Progress
from bench.study.backend import extra_of, parse_backend
from bench.study.search import with_setting

type OnSetting = Callable[[int], None]  # with how many are done

_MOST_RANDOM = 10  # settings, before Optuna's model of the earlier ones chooses
_SKIPPED = ("diverged", "timeout")


def import_optuna(progress: Progress) -> Any:
    """If this Python lacks it, from an environment of its own, which comes last on the path."""
    if not importlib.util.find_spec("optuna"):
        backend = replace(parse_backend("python"), label="Optuna", added=extra_of("tune"))
        python = environments.build(replace(backend, base=Path(sys.executable)), "cpu", progress)
        sys.path += site.getsitepackages([str(python.parents[1])])
    optuna = importlib.import_module("optuna")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna


def _suggested(trial: Any, space: Mapping[str, Any]) -> dict[str, Any]:
    def value(name: str, given: Any) -> Any:
        if not isinstance(given, Mapping):  # by place, since a choice may be a list itself
            return given[trial.suggest_categorical(name, range(len(given)))]
        is_whole = type(given["low"]) is type(given["high"]) is int
        return (trial.suggest_int if is_whole else trial.suggest_float)(name, **given)

    return {name: value(name, given) for name, given in space.items()}


def _with(job: Job, values: Mapping[str, Any]) -> Job:
    return replace(
        job, case=with_fields(job.case, definition=with_setting(job.case.definition, values))
    )


def _error(found: Measurement) -> float:
    error = found.trial.metrics.get("validation_error", math.inf)
    return error if math.isfinite(error) else math.inf


def _tried(executor: Executor, job: Job, values: Mapping[str, Any]) -> Measurement:
    return measure(executor, _with(job, values), searching=True)


def measure_tuned(executor: Executor, job: Job, optuna: Any, on_setting: OnSetting) -> Measurement:
    """The default settings are the first of `tune`. They are tested too, to be shown beside."""
    n_settings, began = job.case.tune or 1, time.perf_counter()
    default = measure(executor, _with(job, {}))
    if default.trial.status not in ("ok", *_SKIPPED):
        return default
    has_error = default.trial.status != "ok" or "validation_error" in default.trial.metrics
    best_error = default_error = _error(default if has_error else _tried(executor, job, {}))
    best: dict[str, Any] = {}
    n_random = min(_MOST_RANDOM, max(1, n_settings // 3))
    sampler = optuna.samplers.TPESampler(seed=job.seed, n_startup_trials=n_random)
    search = optuna.create_study(sampler=sampler)
    for done in range(1, n_settings):
        on_setting(done)
        trial = search.ask()
        found = _tried(executor, job, values := _suggested(trial, job.case.definition.search))
        if found.trial.status not in ("ok", *_SKIPPED):
            reason = (
                f"with {', '.join(f'{k}={v!r}' for k, v in values.items())}: {found.trial.reason}"
            )
            return replace(found, trial=with_fields(found.trial, reason=reason))
        search.tell(trial, error := _error(found))
        if error < best_error:
            best, best_error = values, error
    figures = {"tuning_s": time.perf_counter() - began}
    figures |= {
        f"default_{k}": v for k, v in default.trial.metrics.items() if k in ("rmse", "train_s")
    }
    if 0 < default_error < math.inf:
        figures["tuning_gain"] = 1 - best_error / default_error
    chosen = measure(executor, _with(job, best)) if best else default
    if chosen.trial.status != "ok":
        return chosen
    trial = with_fields(chosen.trial, metrics=chosen.trial.metrics | figures, tuned_params=best)
    return replace(chosen, trial=trial)
