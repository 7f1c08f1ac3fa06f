"""How many rows go to each part of a split, and which test rows no seed may change."""

import math
from dataclasses import dataclass

import numpy as np

from bench.core.errors import BenchError
from bench.reading.column import Column, Rows
from bench.study.dataset import Dataset

FEWEST_ROWS = 10
_FEWEST_TRAINING_ROWS = 2


@dataclass(frozen=True)
class Sizes:
    train: int
    validation: int
    test: int


def fixed_test_rows(
    label: str, dataset: Dataset, n_rows: int, n_known: int, time: Column | None
) -> Rows | None:
    """None where each seed draws its own. The rows after `n_known` are a test file's."""
    n_test = _share(dataset.test_size, n_rows)
    if dataset.test_file is not None:
        if n_known == n_rows:
            raise BenchError(
                f"{dataset.test_file} has no row with a target, so nothing to test on."
            )
        return np.arange(n_known, n_rows)
    if dataset.split_seed is not None:  # as scikit-learn's `train_test_split` draws them
        return np.random.RandomState(dataset.split_seed).permutation(n_rows)[:n_test]
    if dataset.split == "random":
        return None
    if time is None:
        raise BenchError(
            f"{label} has no single date column to split by. Name one with --time-column."
        )
    if time.kind not in ("date", "number"):
        raise BenchError(
            f'"{time.name}" of {label} holds no dates or numbers. Choose another --time-column.'
        )
    if undated := int(time.absent.sum()):
        raise BenchError(
            f'{label} cannot be split by time: {undated:,} rows have no "{time.name}". '
            "Fill them in or remove them."
        )
    # Rows of one moment stay together, or the model would train on the test's own present.
    moments, counts = np.unique(time.values, return_counts=True)
    if len(moments) < 2:
        raise BenchError(f'{label} cannot be split by time: "{time.name}" has only one value.')
    later = n_rows - np.cumsum(counts)[:-1]
    return np.flatnonzero(time.values > moments[np.abs(later - n_test).argmin()])


def sizes(label: str, dataset: Dataset, n_rows: int, test_rows: Rows | None) -> Sizes:
    test = _share(dataset.test_size, n_rows) if test_rows is None else len(test_rows)
    validation = _share(dataset.validation_size, n_rows - test)
    if (train := n_rows - test - validation) < _FEWEST_TRAINING_ROWS:
        raise BenchError(
            f"{label} has too few rows: of {n_rows:,}, the split leaves {train} to train on. "
            "Lower --test-size or --validation-size."
        )
    return Sizes(train, validation, test)


def _share(fraction: float, n_rows: int) -> int:
    return math.ceil(fraction * n_rows)
