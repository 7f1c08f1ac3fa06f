import pickle

import numpy as np
import pytest
from support.tables import houses

from bench.core.scaling import Scaling
from bench.preparing.split import as_frames, prepare
from bench.preparing.table import load
from bench.study.dataset import Dataset

ROWS = np.arange(60)
FRAME = houses().assign(
    id=2**60 + ROWS,
    note=[f"Note {i}" for i in ROWS],
    zip=np.resize(["02134", "10001"], 60),
    lift=ROWS % 2 == 0,
    garden=np.resize([True, False, None], 60),
    size=np.resize(["S", "s", "Big", "big", None], 60),
    floor=np.resize([10, 9, 2], 60),
    sold=lambda frame: frame.sold.mask(ROWS % 9 == 0),
    age=np.where(ROWS % 7, ROWS, np.nan),
    shop=ROWS // 3,
    secret=ROWS % 4,
)


def cells(column):
    if column.levels is None:
        return column.values
    return [None if place < 0 else column.levels[place] for place in column.values]


@pytest.fixture(params=["frame", "csv"])
def table(request, tmp_path):
    FRAME.to_csv(file := tmp_path / "a.csv", index=False)
    dataset = Dataset(
        file=str(file),
        target="price",
        drop=("secret",),
        group="shop",
        categorical=("floor", "town"),
        log_target=1e6,
        rows=50,
    )
    return load("test", dataset, FRAME if request.param == "frame" else None, keep_columns=True)


def test_frames_hold_the_columns_as_read(table):
    split = pickle.loads(pickle.dumps(as_frames(table, 3)))
    for frame, y in ((split.x_fit, split.y_fit), (split.x_test, split.y_test)):
        expected = FRAME.set_index("price").loc[y].drop(columns=["shop", "secret"])
        assert [column.name for column in frame.columns] == list(expected)
        for column in frame.columns:
            wanted = expected[column.name]
            if column.levels:
                assert cells(column) == wanted.astype(object).where(wanted.notna(), None).tolist()
            else:
                np.testing.assert_array_equal(column.values, wanted)
    columns = {column.name: column for column in split.x_test.columns}
    types = {name: c.values.dtype.kind for name, c in columns.items() if c.levels is None}
    assert types == {"area": "f", "sold": "M", "rooms": "i", "id": "i", "lift": "b", "age": "f"}
    assert {name: c.levels for name, c in columns.items() if c.categorical} == {
        "town": ("Bad Ems", "Ulm, Donau", "Zürich"),
        "floor": (2, 9, 10),
    }


def test_frames_and_arrays_have_the_same_rows(table):
    frames, arrays = as_frames(table, 3), prepare(table, Scaling(), 3)
    assert frames.n_train == arrays.n_train
    np.testing.assert_array_equal(frames.test_rows, arrays.test_rows)
    np.testing.assert_array_equal(frames.restore(frames.y_fit), frames.y_fit)
    np.testing.assert_allclose(frames.y_fit, arrays.restore(arrays.y_fit), atol=1e-6)


def test_columns_are_kept_only_on_request():
    plain, kept = (load("a", Dataset(target="price"), FRAME, keep_columns=k) for k in (False, True))
    assert (plain.frame, plain.checksum) == (None, kept.checksum)
