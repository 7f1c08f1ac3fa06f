"""Which rows each fold of a cross-validation tests on."""

import numpy as np

from bench.core.errors import BenchError
from bench.reading.column import Rows


def fold_of_each_row(n_rows: int, groups: Rows | None, n_folds: int, repeat: int) -> Rows:
    """Groups are dealt to the folds, forwards and backwards in turn, from the largest down."""
    random = np.random.RandomState([repeat, 5])
    _, places, sizes = np.unique(np.arange(n_rows) if groups is None else groups, False, True, True)
    shuffled = random.permutation(len(sizes))
    ranks = np.empty(len(sizes), np.intp)
    ranks[shuffled[np.argsort(-sizes[shuffled], kind="stable")]] = np.arange(len(sizes))
    lap, fold = np.divmod(ranks[places], n_folds)
    folds: Rows = np.where(lap % 2, n_folds - 1 - fold, fold)
    return folds


def window_edges(cuts: Rows, n_rows: int, n_folds: int, label: str) -> list[int]:
    """Rows in time order make K + 1 stretches, of which all but the first are tested.

    `cuts` are the numbers of rows after which no moment and no group would be parted.
    """
    if len(cuts) < n_folds:
        raise BenchError(
            f"{label} can be cut in time at {len(cuts):,} places, too few for --folds {n_folds}."
        )
    edges, start = [], 0
    for fold in range(n_folds):
        usable = cuts[start : len(cuts) - (n_folds - 1 - fold)]
        start += 1 + int(np.abs(usable - n_rows * (fold + 1) / (n_folds + 1)).argmin())
        edges.append(int(cuts[start - 1]))
    return [*edges, n_rows]
