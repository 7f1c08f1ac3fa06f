"""Options that define or adjust a dataset."""

import argparse

# Besides `data`, each is the name of a field of `Dataset`.
DATA_FLAGS = (
    "data",
    "target",
    "drop",
    "categorical",
    "numeric",
    "missing",
    "max_levels",
    "memory_limit_mb",
    "test_size",
    "validation_size",
    "test_file",
    "split",
    "time_column",
    "group",
    "split_seed",
    "sheet",
    "encoding",
    "separator",
    "skip_rows",
    "header",
    "decimal",
    "day_first",
)


def add_data(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("data").add_argument
    add(
        "--data",
        action="append",
        metavar="FILE",
        help="your own table: text, Excel, Parquet or ARFF",
    )
    add("--target", action="append", metavar="COLUMN", help="to predict; repeat it for several")
    # A name may hold a comma, so these lists are split where the columns are known.
    add("--drop", action="append", metavar="COLUMNS", help="columns to leave out")
    add("--categorical", action="append", metavar="COLUMNS", help="columns to one-hot")
    add("--numeric", action="append", metavar="COLUMNS", help="columns to keep as numbers")
    add("--missing", action="append", metavar="MARKERS", help="further markers of a missing value")
    add("--max-levels", type=int, metavar="N", help="most inputs per category; default: 100")
    add("--memory-limit-mb", type=float, metavar="MB", help="default: a third of the memory")

    add = parser.add_argument_group("split").add_argument
    add("--test-size", type=float, metavar="FRACTION", help="default: 0.2")
    add("--validation-size", type=float, metavar="FRACTION", help="of the rest; default: 0.2")
    add("--test-data", dest="test_file", metavar="FILE", help="test rows, instead of a split")
    add("--split", choices=("random", "time"), help="time tests on the latest rows")
    add("--time-column", metavar="COLUMN", help="default: the table's only date")
    add("--group", metavar="COLUMN", help="rows with one value stay on one side of every split")
    add("--split-seed", type=int, metavar="N", help="test on the same rows in every trial")

    add = parser.add_argument_group(
        "reading", "For a file that leaves room for doubt."
    ).add_argument
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    add("--separator", metavar="CHARACTER", help="or comma, semicolon, tab or space")
    add("--skip-rows", type=int, metavar="N", help="lines to ignore at the top")
    add("--header", action="store_const", const=True, help="the first row is names")
    add("--no-header", action="store_const", const=False, dest="header", help="it is data")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--day-first", action="store_const", const=True, help="01/02 is in February")
    add("--month-first", action="store_const", const=False, dest="day_first", help="in January")
