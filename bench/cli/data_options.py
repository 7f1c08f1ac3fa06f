"""Options that define or adjust a dataset."""

import argparse

# Besides `data`, each is the name of a field of `Dataset`.
DATA_FLAGS = (
    "data",
    "target",
    "drop",
    "categorical",
    "missing",
    "test_size",
    "validation_size",
    "test_file",
)


def add_data(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("data").add_argument
    add("--data", metavar="FILE", help="your own table")
    add("--target", metavar="COLUMN", help="the column to predict")
    # A name may hold a comma, so these lists are split where the columns are known.
    add("--drop", action="append", metavar="COLUMNS", help="columns to leave out")
    add("--categorical", action="append", metavar="COLUMNS", help="columns to one-hot")
    add("--missing", action="append", metavar="MARKERS", help="further markers of a missing value")
    add("--test-size", type=float, metavar="FRACTION", help="default: 0.2")
    add("--validation-size", type=float, metavar="FRACTION", help="of the rest; default: 0.2")
    add("--test-data", dest="test_file", metavar="FILE", help="test rows, instead of a split")
