"""A table and a seed -> the arrays or frames that a model trains on."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from backends.frames import Frame, FrameColumn
from backends.inputs import InputColumn
from bench.core.scaling import Scaling
from bench.preparing.frames import frame_rows
from bench.preparing.outliers import clip_wild
from bench.preparing.table import Table
from bench.reading.column import Floats, Rows
from bench.reading.memory import reporting_exhaustion

# Dividing a rare level's input by its own deviation would turn each of its rows into an outlier.
_LEAST_LEVEL_STD = 0.1


@dataclass(frozen=True, kw_only=True)
class Split:
    x_fit: Floats | Frame  # the training rows, then the validation rows
    y_fit: Floats
    n_train: int
    x_test: Floats | Frame
    y_test: Floats  # in the target's own units
    test_rows: Rows  # their places in the table
    offset: float = 0.0
    scale: float = 1.0
    log: float | None = None
    columns: tuple[InputColumn, ...] = ()  # with these, each category's index follows the inputs

    def restore(self, predictions: ArrayLike) -> Floats:
        """Predictions in the target's own units."""
        values = np.asarray(predictions, dtype=np.float64) * self.scale + self.offset
        with np.errstate(over="ignore"):
            return values if self.log is None else np.exp(values) - self.log


def prepare(table: Table, scaling: Scaling, seed: int) -> Split:
    train, validation, test = table.holdout.rows(seed)
    fitted = np.concatenate([train, validation])
    with reporting_exhaustion(table.name):
        x = _inputs(table, np.concatenate([fitted, test]), len(train), scaling)

    y, log = table.target.values[fitted], table.dataset.log_target
    y = y if log is None else np.log(log + y)
    seen = y[: len(train)]
    offset, scale = 0.0, 1.0
    if scaling.target == "standard":
        offset, scale = seen.mean(), seen.std() if np.ptp(seen) else 1.0
    elif scaling.target == "minmax":
        offset, scale = seen.min(), np.ptp(seen) or 1.0
    return Split(
        x_fit=x[: len(fitted)],
        y_fit=(y - offset) / scale,
        n_train=len(train),
        x_test=x[len(fitted) :],
        y_test=table.target.values[test],
        test_rows=test,
        offset=float(offset),
        scale=float(scale),
        log=log,
    )


def with_indices(table: Table, scaling: Scaling, seed: int) -> Split:
    """All that a network of the user's may ask for. Only its worker can see what it does."""
    split, order = prepare(table, scaling, seed), np.concatenate(table.holdout.rows(seed))
    columns: dict[str, InputColumn] = {}
    indices: list[Rows] = []

    def add(name: str, place: int, cardinality: int | None = None) -> None:
        while name in columns:  # a part of a date may have the name of another column
            name += "_"
        columns[name] = InputColumn(name, place, cardinality)

    start = 0
    for feature in table.features:
        if feature.column.kind == "category":
            add(feature.column.name, table.n_features + len(indices), feature.cardinality)
            indices.append(feature.indices(order, split.n_train))
        else:
            for place, name in enumerate(feature.names, start):
                add(name, place)
        start += feature.width
    x: Floats = np.column_stack([np.vstack([split.x_fit, split.x_test]), *indices])  # type: ignore[list-item]
    x_fit, x_test = np.split(x, [len(split.y_fit)])
    return replace(split, x_fit=x_fit, x_test=x_test, columns=tuple(columns.values()))


def as_frames(table: Table, seed: int) -> Split:
    """The rows that `prepare` gives for this seed, with nothing imputed, encoded or scaled."""
    if table.frame is None:
        raise ValueError("as_frames needs a table that was loaded with keep_columns=True")
    train, validation, test = table.holdout.rows(seed)
    fitted = np.concatenate([train, validation])
    return Split(
        x_fit=frame_rows(table.frame, fitted),
        y_fit=table.target.values[fitted],
        n_train=len(train),
        x_test=frame_rows(table.frame, test),
        y_test=table.target.values[test],
        test_rows=test,
    )


def as_features(table: Table, seed: int) -> Split:
    """The features of `prepare` for trees: unscaled, with categories whole and gaps left open."""
    train, validation, test = table.holdout.rows(seed)
    order, n_fitted = np.concatenate([train, validation, test]), len(train) + len(validation)
    columns: list[FrameColumn] = []

    def add(values: Floats | Rows, levels: tuple[int, ...] | None = None) -> None:
        name = f"x{len(columns)}"  # XGBoost and LightGBM refuse many characters in a name
        columns.append(FrameColumn(name=name, values=values, levels=levels, categorical=True))

    for feature in table.features:
        column = feature.column
        if column.kind == "category":
            levels, places = np.unique(column.values[order], return_inverse=True)
            add(places, tuple(range(len(levels))))
        else:
            for values in feature.inputs(order, len(train)):
                add(np.where(column.absent[order], np.nan, values))
    frame, log = Frame(tuple(columns)), table.dataset.log_target
    y = table.target.values[order[:n_fitted]]
    return Split(
        x_fit=frame_rows(frame, np.arange(n_fitted)),
        y_fit=y if log is None else np.log(log + y),
        n_train=len(train),
        x_test=frame_rows(frame, np.arange(n_fitted, len(order))),
        y_test=table.target.values[test],
        test_rows=test,
        log=log,
    )


def _inputs(table: Table, order: Rows, n_train: int, scaling: Scaling) -> Floats:
    x = np.empty((len(order), table.n_features))
    places = iter(range(table.n_features))
    standardise = scaling.features != "none"
    for feature in table.features:
        one_hot = feature.column.kind == "category"
        for values in feature.inputs(order, n_train):
            if scaling.features == "robust" and not one_hot:
                clip_wild(values, n_train)
            seen = values[:n_train]
            if seen.min() == seen.max():
                # Nothing is learnt about it, so another value would only meet untrained weights.
                values[:] = 0.0 if standardise else seen[0]
            elif standardise:
                values -= seen.mean()
                values /= max(seen.std(), _LEAST_LEVEL_STD * one_hot) or 1.0
            x[:, next(places)] = values
    return x
