import gzip
import resource

import pandas as pd
import pytest
from support.tables import from_file

from bench.core.errors import BenchError
from bench.reading import memory, splitting

ROWS = b"1,2,3\n4,5,7\n"


@pytest.fixture
def three_megabytes(monkeypatch):
    monkeypatch.setattr(memory.resource, "getrlimit", lambda _: (3_000_000, resource.RLIM_INFINITY))
    monkeypatch.setattr(memory, "default_limit_mb", memory.default_limit_mb.__wrapped__)


def test_a_decompression_bomb_is_refused_long_before_its_end(tmp_path):
    bomb = gzip.compress(ROWS * 1_000_000) * 170  # of 2 GB
    with pytest.raises(BenchError, match=r"unpacks to over 10\d MB.*100 times its packed size"):
        from_file(tmp_path / "a.csv.gz", bomb)


@pytest.mark.parametrize(
    "content",
    [
        ROWS * 200_000,
        ROWS * 50_000,  # small as text, but not as numbers
        gzip.compress(ROWS * 200_000),
        pd.DataFrame({"1": [1, 2] * 50_000, "3": [0, 1] * 50_000}).to_parquet(),
    ],
    ids=["text", "short cells", "gzip", "parquet"],
)
def test_a_file_beyond_the_address_space_is_refused(tmp_path, three_megabytes, content):
    with pytest.raises(BenchError, match=r"Reading a needs .* limit is 1 MB.*--memory-limit-mb"):
        from_file(tmp_path / "a", content, target="3")
    assert from_file(tmp_path / "a", target="3", memory_limit_mb=50).n_rows >= 100_000


def test_a_lowered_limit_is_on_the_rows_drawn_and_not_on_the_file(tmp_path):
    table = from_file(tmp_path / "a", ROWS * 50_000, target="3", rows=100, memory_limit_mb=0.1)
    assert table.n_rows == 100


def test_a_line_beyond_the_limit_is_called_too_long(tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "_LONGEST_ROW", 1000)
    with pytest.raises(BenchError, match="too long: the limit is 1,000 characters"):
        from_file(tmp_path / "a", ROWS * 10 + b"1,2," + b"x" * 2000, target="1")
