"""Predictions as tables, and those as CSV files."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from bench.core.errors import BenchError
from bench.core.labels import NAMING, varying
from bench.output.files import save
from bench.output.formats.csv import FORMULA
from bench.predicting.refit import Predicted
from bench.store.predictions import read_predictions
from bench.store.run import StoredRun

_NUMBER = r"\s*[-+][\d.,]+(?:[eE][-+]?\d+)?\s*%?\s*"


def of_tests(run: StoredRun) -> pd.DataFrame:
    cases = run.header.cases
    axes = dict.fromkeys((*NAMING, *varying(cases)))
    parts = [
        pd.DataFrame(
            {name: getattr(cases[trial.case], name) for name in axes}
            | {"seed": trial.seed, **{name: found[name] for name in ("row", "true", "predicted")}}
        )
        for trial, found in read_predictions(run)
    ]
    if not parts:
        raise BenchError(f"No trial of run {run.header.id} ended well, so it has no predictions.")
    return pd.concat(parts, ignore_index=True)


def of_new_rows(found: Predicted) -> pd.DataFrame:
    columns = {
        "predicted (given)" if name == "predicted" else name: pd.arrays.ArrowExtensionArray(cells)
        for name, cells in found.sheet.columns.items()
    }
    return pd.DataFrame(columns).assign(predicted=found.values)


def _as_text(cells: pd.Series) -> pd.Series:
    """A spreadsheet runs such a cell as a formula, unless an apostrophe comes first."""
    if not pd.api.types.is_string_dtype(cells):
        return cells
    text = cells.astype("string")
    is_formula = text.str.lstrip().str[:1].isin(FORMULA) & ~text.str.fullmatch(_NUMBER)
    return text.mask(is_formula.fillna(False), "'" + text)


def write_csv(table: pd.DataFrame, path: Path, inputs: Iterable[str | None]) -> None:
    for file in filter(None, inputs):
        if path.resolve() == Path(file).resolve():
            raise BenchError(f"Cannot write {path}, which holds the data. Choose another name.")
    names = _as_text(pd.Series(table.columns, dtype="string"))
    text = table.apply(_as_text).to_csv(index=False, header=list(names), lineterminator="\n")
    save(path, text.encode(), ".csv")
