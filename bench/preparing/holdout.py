"""Which rows a seed trains, validates and tests on."""

import math
from dataclasses import astuple, dataclass
from itertools import pairwise

import numpy as np

from bench.core.errors import BenchError
from bench.preparing.copies import find_copies
from bench.preparing.folds import fold_of_each_row, window_edges
from bench.preparing.roles import Roles
from bench.reading.column import Column, Rows
from bench.study.dataset import Dataset


@dataclass(frozen=True)
class Sizes:
    train: int
    validation: int
    test: int


@dataclass(frozen=True)
class Holdout:
    sizes: Sizes  # whole groups may not add up to exactly these
    test_rows: Rows | None  # None where each seed draws its own
    groups: Rows | None  # each row's, where some rows must stay together
    by_time: Rows | None = None  # all rows from the earliest on, for a split by time
    folds: int | None = None
    windows: tuple[Sizes, ...] = ()  # of each fold, in a split by time

    def _fold(self, seed: int, n_folds: int) -> tuple[Rows, Rows, Rows]:
        sizes, (repeat, fold) = self.sizes, divmod(seed, n_folds)
        is_tested = fold_of_each_row(sum(astuple(sizes)), self.groups, n_folds, repeat) == fold
        rest = np.random.RandomState(seed).permutation(np.flatnonzero(~is_tested))
        n_held = math.ceil(len(rest) * sizes.validation / (sizes.train + sizes.validation))
        if self.groups is None and n_held:  # so that all folds train on arrays of one size
            n_held = len(rest) - sizes.train
        validation, train = _part(rest, n_held, self.groups, spared=1)
        return train, validation, np.flatnonzero(is_tested)

    def rows(self, seed: int) -> tuple[Rows, Rows, Rows]:
        """The training, validation and test rows."""
        if (order := self.by_time) is not None:
            sizes = self.windows[seed % len(self.windows)] if self.windows else self.sizes
            train, validation, test, _ = np.split(order, np.cumsum(astuple(sizes)))
            return train, validation, test
        if self.folds:
            return self._fold(seed, self.folds)
        # Unlike `default_rng`, RandomState gives the same numbers in every release of NumPy.
        random, sizes = np.random.RandomState(seed), self.sizes
        everything = np.arange(sizes.train + sizes.validation + sizes.test)
        if self.test_rows is not None:
            test, rest = self.test_rows, random.permutation(np.delete(everything, self.test_rows))
        else:
            shuffled = random.permutation(everything)
            test, rest = _part(shuffled, sizes.test, self.groups, spared=1 + bool(sizes.validation))
            rest = rest[::-1]
        validation, train = _part(rest[::-1], sizes.validation, self.groups, spared=1)
        return train[::-1], validation[::-1], test


def holdout_of(roles: Roles, dataset: Dataset, label: str, folds: int | None = None) -> Holdout:
    n_rows, groups = roles.n_rows, None
    if roles.group is not None:
        groups = _groups(roles.group, dataset, label)
    test_rows = _fixed_test_rows(roles, groups, dataset, label)
    if roles.group is None and test_rows is None and not dataset.built_in:
        groups = find_copies(roles.target, [feature.column for feature in roles.features])
    if folds:
        return _folded(roles, dataset, groups, label, folds)
    if roles.group and groups is not None and test_rows is not None:
        others = np.delete(groups, test_rows)
        if shared := len(np.intersect1d(groups[test_rows], others)):
            raise BenchError(
                f'{shared:,} values of "{roles.group.name}" are in both the test rows and the '
                f"other rows of {label}. Leave out --group, or let it draw the test rows."
            )
        if dataset.validation_size and not np.ptp(others):
            raise BenchError(f"{label} has one group to train on. Pass --validation-size 0.")
    test = math.ceil(dataset.test_size * n_rows) if test_rows is None else len(test_rows)
    validation = math.ceil(dataset.validation_size * (n_rows - test))
    by_time = None
    if dataset.split == "time" and roles.time:
        by_time = np.argsort(roles.time.values, kind="stable")
        if validation:
            validation = _n_latest(roles.time, by_time[:-test], groups, validation, label)
    return Holdout(_sizes(n_rows, validation, test, label), test_rows, groups, by_time)


def _sizes(n_rows: int, validation: int, test: int, label: str) -> Sizes:
    if (train := n_rows - test - validation) < 2:
        raise BenchError(
            f"{label} has too few rows: of {n_rows:,}, the split leaves {train} to train on. "
            "Lower --test-size or --validation-size, or change --folds."
        )
    return Sizes(train, validation, test)


def _folded(roles: Roles, dataset: Dataset, groups: Rows | None, label: str, folds: int) -> Holdout:
    if len(roles.origins) > 1 or dataset.split_seed is not None:
        raise BenchError(f"--folds tests every row, and {label} has fixed test rows. Keep one.")
    n_rows, share = roles.n_rows, dataset.validation_size
    if dataset.split == "time" and (time := roles.time):
        order, windows = np.argsort(time.values, kind="stable"), []
        for start, end in pairwise(window_edges(_cuts(time, order, groups), n_rows, folds, label)):
            held = math.ceil(share * start) and _n_latest(
                time, order[:start], groups, math.ceil(share * start), label
            )
            windows.append(_sizes(end, held, end - start, label))
        return Holdout(windows[0], None, groups, order, folds, tuple(windows))
    n_groups = n_rows if groups is None else len(np.unique(groups))
    if n_groups < folds or n_groups - math.ceil(n_groups / folds) < 1 + bool(share):
        what = "rows" if groups is None else "groups"
        raise BenchError(f"{label} has {n_groups:,} {what}, too few for --folds {folds}.")
    test = math.ceil(n_rows / folds)
    sizes = _sizes(n_rows, math.ceil(share * (n_rows - test)), test, label)
    return Holdout(sizes, None, groups, folds=folds)


def _cuts(time: Column, order: Rows, groups: Rows | None) -> Rows:
    """The numbers of rows after which no moment and no group is parted."""
    may_cut = np.diff(time.values[order]) > 0
    if groups is not None:
        places, last = np.arange(len(order)), np.zeros(len(groups), np.intp)
        np.maximum.at(last, groups[order], places)
        may_cut &= (np.maximum.accumulate(last[groups[order]]) == places)[:-1]
    return 1 + np.flatnonzero(may_cut)


def _n_latest(time: Column, order: Rows, groups: Rows | None, wanted: int, label: str) -> int:
    """How many of the last rows to validate on."""
    if not len(sizes := len(order) - _cuts(time, order, groups)):
        raise BenchError(
            f'{label} has no value of "{time.name}" that sets validation rows apart from earlier '
            "training rows. Pass --validation-size 0."
        )
    return int(sizes[np.abs(sizes - wanted).argmin()])


def _groups(column: Column, dataset: Dataset, label: str) -> Rows | None:
    """Each row's group as the place of its first row. A row without a value is on its own."""
    _, firsts, places = np.unique(column.values, return_index=True, return_inverse=True)
    groups = np.where(column.absent, np.arange(len(places)), firsts[places])
    if (found := len(np.unique(groups))) < (needed := 2 + bool(dataset.validation_size)):
        raise BenchError(
            f'"{column.name}" of {label} has too few values to split by: {found}, where --group '
            f"needs {needed}. Choose another column."
        )
    return groups if found < len(groups) else None


def _part(shuffled: Rows, size: int, groups: Rows | None, *, spared: int) -> tuple[Rows, Rows]:
    """About `size` rows in whole groups, and the others, of which `spared` groups must remain."""
    if groups is None or not size:
        return shuffled[:size], shuffled[size:]
    _, group_of_row, counts = np.unique(groups[shuffled], return_inverse=True, return_counts=True)
    # Not in order of first appearance, which would favour large groups.
    order = np.random.RandomState(shuffled[:64]).permutation(len(counts))[:-spared]
    totals = np.cumsum(counts[order])
    # Smaller groups fill the gap if they can, since arrays of a new size cost a new compilation.
    chosen, later = np.split(order, [np.searchsorted(totals, size, side="right")])
    gap = size - counts[chosen].sum()
    while len(later := later[counts[later] <= gap]):
        chosen, gap, later = np.append(chosen, later[0]), gap - counts[later[0]], later[1:]
    if gap:
        chosen = order[: 1 + np.abs(totals - size).argmin()]
    taken = np.isin(group_of_row, chosen)
    return shuffled[taken], shuffled[~taken]


def _fixed_test_rows(
    roles: Roles, groups: Rows | None, dataset: Dataset, label: str
) -> Rows | None:
    n_rows, time = roles.n_rows, roles.time
    n_test = math.ceil(dataset.test_size * n_rows)
    if len(roles.origins) > 1:
        if dataset.split == "time" or dataset.split_seed is not None:
            raise BenchError("The test data give the test rows: leave out split and split_seed.")
        if roles.n_known == n_rows:
            raise BenchError(f"No row of {roles.origins[1].label} has a target to test on.")
        return np.arange(roles.n_known, n_rows)
    if dataset.split_seed is not None:  # as scikit-learn's `train_test_split` draws them
        shuffled = np.random.RandomState(dataset.split_seed).permutation(n_rows)
        return _part(shuffled, n_test, groups, spared=1 + bool(dataset.validation_size))[0]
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
