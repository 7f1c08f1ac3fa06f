"""A tuned trial, with an estimate of its time in the stock loop, scaled from a few epochs."""

import statistics
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from bench.running.executor import Executor, Job, Measurement, OnPause, measure

_EPOCHS = 3
# A sampled epoch of a large table stops here, by when its cost is that of its steps.
_MOST_STEPS, _MOST_ROWS, _FEWEST_STEPS = 400, 2**15, 8


def _sample(executor: Executor, job: Job) -> tuple[float, ...]:
    """The seconds of each of the first epochs, scaled to all rows. Empty if the loop failed."""
    assert job.stock and job.stock.batch_size and job.stock.epochs
    split, size = job.split, job.stock.batch_size
    n_rows = min(split.n_train, size * min(_MOST_STEPS, max(_MOST_ROWS // size, _FEWEST_STEPS)))
    x, y = np.asarray(split.x_fit)[:n_rows], split.y_fit[:n_rows]
    part = replace(split, x_fit=x, y_fit=y, n_train=n_rows, x_test=x[:1])
    sample = replace(job, case=job.stock, split=part)
    # Seeding TensorFlow afresh would cost more than the sample, and slow its first two epochs.
    trial = measure(executor, sample, stop_after=min(_EPOCHS, job.stock.epochs), afresh=False).trial
    return tuple(seconds * split.n_train / n_rows for seconds in trial.epoch_s)


def measure_with_stock(
    executor: Executor, job: Job, on_pause: OnPause = lambda pause: None
) -> Measurement:
    """The sample comes first, so that a finished trial is stored at once."""
    epoch_s = _sample(executor, job) if job.stock else ()
    found = measure(executor, job, on_pause, second_set_up=True)
    if not (epoch_s and (epochs := found.trial.metrics.get("epochs_trained"))):
        return found
    first, *later = epoch_s  # the first also pays for handing the data over
    estimate = {"stock_train_s": first + (epochs - 1) * statistics.fmean(later or [first])}
    return replace(found, trial=with_fields(found.trial, metrics=found.trial.metrics | estimate))
