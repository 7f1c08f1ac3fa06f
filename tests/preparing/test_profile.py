import msgspec
import numpy as np
import pandas as pd
import pytest
from support.tables import from_file, from_frame, houses

from bench.preparing.profile import profile
from bench.study.dataset import Own

FRAME = houses(300)
CHECKSUM = from_frame(FRAME).checksum


@pytest.mark.parametrize(
    "options",
    [
        {"test_size": 0.3},
        {"validation_size": 0.0},
        {"split": "time"},
        {"split_seed": 1},
        {"group": "rooms"},
        {"rows": 200},
        {"drop": ("rooms",)},
        {"categorical": ("rooms",)},
        {"missing": ("3",)},
        {"max_levels": 2},
        {"log_features": 0.0},
        {"log_target": 1e6},
    ],
    ids=str,
)
def test_a_setting_that_changes_the_arrays_changes_the_checksum(options):
    assert from_frame(FRAME, **options).checksum != CHECKSUM


def test_the_checksum_follows_the_data_and_not_what_is_said_of_it():
    described = from_frame(FRAME.add_prefix("x"), "xprice", description="A", own=Own(model="wide"))
    assert described.checksum == CHECKSUM
    assert from_frame(FRAME.assign(area=[1.0, *FRAME.area[1:]])).checksum != CHECKSUM


def test_the_figures_agree_with_pandas():
    frame = FRAME.assign(area=FRAME.area.mask(FRAME.index < 7))
    found = profile(from_frame(frame))
    assert found.target.std == pytest.approx(frame.price.std())
    assert sum(found.target.histogram.counts) == 300
    assert [column.missing for column in found.columns] == [7, 0, 0, 0]
    assert found.correlations.names == ("price", "area", "rooms")
    expected = frame[list(found.correlations.names)].corr()
    np.testing.assert_allclose(found.correlations.matrix, expected, atol=5e-4)
    assert [np.sum(grid) for grid in found.pairs.counts] == [293, 300, 293]
    for period, unit in zip(found.periods, "WMQ", strict=True):
        means = frame.groupby(frame.sold.dt.to_period(unit).dt.start_time).price.mean()
        assert period.starts == tuple(means.index.strftime("%Y-%m-%d"))
        np.testing.assert_allclose(period.means, means, rtol=1e-5)


def test_a_profile_stays_small_for_a_long_and_wide_table():
    x = np.random.RandomState(0).normal(size=(20_000, 150))
    frame = pd.DataFrame(x).assign(day=pd.date_range("1950-01-01", periods=len(x)))
    assert len(msgspec.json.encode(profile(from_frame(frame, "0")))) < 40_000


def test_a_profile_holds_no_folder(tmp_path):
    found = profile(from_file(tmp_path / "a.csv", FRAME.to_csv(index=False) + "Total,,,,1\n"))
    assert "a.csv" in found.warnings[0]
    assert tmp_path.name.encode() not in msgspec.json.encode(found)
