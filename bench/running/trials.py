"""One trial of a run, wherever it is measured."""

from collections.abc import Callable

from backends.messages import Pause
from bench.running.executor import Executor, Job, Measurement
from bench.running.progress import SILENT
from bench.running.stock import measure_with_stock
from bench.running.tuning import import_optuna, measure_tuned


def run_trial(
    executor: Executor, job: Job, on_progress: Callable[[float], None] = lambda share: None
) -> Measurement:
    case = job.case
    if n_settings := case.tune:
        optuna = import_optuna(SILENT)
        return measure_tuned(executor, job, optuna, lambda done: on_progress(done / n_settings))

    def on_pause(pause: Pause) -> None:
        on_progress(pause.epochs / case.epochs if case.epochs else 0)

    return measure_with_stock(executor, job, on_pause)
