"""Excel and OpenDocument workbooks."""

import zipfile
from dataclasses import replace
from typing import IO, Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from bench.core.errors import BenchError, suggest
from bench.reading.grid import sheet_of
from bench.reading.layout import HEAD_ROWS, filled, find_layout, names_target
from bench.reading.memory import check_readable
from bench.reading.names import matches
from bench.reading.sheet import Origin, Sheet, from_values
from bench.study.dataset import Dataset

type Grid = list[list[Any]]


def read_workbook(stream: IO[bytes], dataset: Dataset, label: str) -> Sheet:
    if zipfile.is_zipfile(stream):
        parts = zipfile.ZipFile(stream).infolist()
        check_readable(label, sum(part.file_size for part in parts), dataset.memory_limit_mb)
    stream.seek(0)
    try:
        name, grid = _grid(CalamineWorkbook.from_filelike(stream), dataset, label)
    except CalamineError as error:
        raise BenchError(
            f"Cannot read {label} as a workbook: {error}. "
            "Save a protected or damaged workbook again."
        ) from error
    layout = find_layout(_head(grid), dataset, label)
    rows = grid[layout.start :]
    columns = [from_values([None if v == "" else v for v in c]) for c in zip(*rows, strict=True)]
    origin = Origin(label, "row", dataset.skip_rows + layout.start + 1 + np.arange(len(rows)))
    sheet = sheet_of(origin, layout.names, columns)
    return replace(sheet, reading=f'sheet "{name}", {layout.in_words}')


def _grid(book: CalamineWorkbook, dataset: Dataset, label: str) -> tuple[str, Grid]:
    def cells(name: str) -> Grid:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        # Empty rows above the table count, so that row numbers are those the user sees.
        grid = sheet.to_python()
        above = sheet.start[0] if grid and sheet.start else 0
        empty: Grid = [[""] * len(grid[0]) for _ in range(above)]
        return (empty + grid)[dataset.skip_rows :]

    if dataset.sheet is not None:
        if not (found := matches(dataset.sheet, book.sheet_names)):
            hint = suggest(dataset.sheet, book.sheet_names)
            raise BenchError(f'{label} has no sheet "{dataset.sheet}". {hint}')
        return found[0], cells(found[0])

    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    grids = {name: grid for name in shown if (grid := cells(name))}
    with_target = {
        name: grid
        for name, grid in grids.items()
        if any(filled(row) > 1 and names_target(row, dataset.target) for row in _head(grid))
    }
    if len(choices := with_target or {n: g for n, g in grids.items() if len(g) > 1}) > 1:
        names = ", ".join(f'"{name}"' for name in choices)
        raise BenchError(f"{label} has tables in the sheets {names}. Choose one with --sheet.")
    return next(iter(choices.items()), ("", []))


def _head(grid: Grid) -> list[list[str]]:
    """A workbook holds the name 2024 as 2024.0."""
    return [
        [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
        for row in grid[:HEAD_ROWS]
    ]
