import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.tables import from_frame, houses, kinds, rmse_of_least_squares, values

from bench.core.errors import BenchError
from bench.core.scaling import Scaling
from bench.preparing.profile import profile
from bench.preparing.split import prepare
from bench.reading.numbers import read_numbers
from bench.reading.times import read_times

N = 200
FRAME = houses(N)
RANDOM = np.random.RandomState(1)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("n", np.arange(N), "ignored"),
        ("n", RANDOM.permutation(N) + 1, "ignored"),
        ("customer_id", RANDOM.randint(10**9, size=N), "ignored"),
        ("order_id", np.arange(N) // 3, "ignored"),
        ("code", [f"C{i:04}" for i in range(N)], "ignored"),
        ("remark", [f"seen {i} times by us" for i in RANDOM.randint(900, size=N)], "ignored"),
        ("country", ["DE"] * N, "ignored"),
        ("nothing", [None] * N, "ignored"),
        ("year", np.arange(1820, 1820 + N), "number"),
        ("population", RANDOM.permutation(10**6)[:N], "number"),
        ("paid", RANDOM.randint(10**4, size=N), "number"),
        ("size", ["ask", "approx 3", *RANDOM.rand(N - 2)], "number"),
        ("lead", ["below limit"] * 90 + list(RANDOM.rand(N - 90)), "number"),
        ("store_id", RANDOM.randint(7, size=N), "category"),
        ("doors", RANDOM.choice(["2", "3", "4", "4", "4", "2", "3", "5+"], N), "category"),
        ("drive", ["4wd"] * 190 + ["fwd"] * 10, "category"),
        ("sold_out", RANDOM.rand(N) < 0.5, "category"),
        ("ticked", RANDOM.choice(["x", None], N), "category"),
        ("grade", pd.Categorical(RANDOM.randint(3, size=N)), "category"),
        ("version", RANDOM.choice(["1.2.10", "1.3.11", "2.1.10"], N), "category"),
        ("month", RANDOM.choice(["Jan", "Feb", "May"], N), "category"),
        ("month", RANDOM.choice(["2024-01", "2024-02"], N), "date"),
        ("month", pd.period_range("2000-01", periods=N, freq="M"), "date"),
        ("at", RANDOM.choice(["9:30 AM", "18:00:00"], N), "date"),
        ("at", pd.date_range("2024-03-01", periods=N, freq="7h", tz="Europe/Berlin"), "date"),
        ("valid_to_date", RANDOM.randint(45_000, 45_500, N), "date"),
        ("sales_date", RANDOM.randint(45_000, 45_500, N), "date"),
        ("date_of_sale", RANDOM.randint(45_000, 45_500, N), "date"),
        ("sales_to_date", RANDOM.randint(20_000, 60_000, N), "number"),
        ("yearToDate", RANDOM.randint(20_000, 60_000, N), "number"),
        ("balance at due date", RANDOM.randint(20_000, 60_000, N), "number"),
        ("due_date_amount", RANDOM.randint(20_000, 60_000, N), "number"),
        ("closing date", [f"${n}" for n in RANDOM.randint(20_000, 60_000, N)], "number"),
        ("zip", RANDOM.choice([90210, 10001, 60614], N), "category"),
        ("Postal Code", RANDOM.choice(["0800", "2000", "3000"], N), "category"),
        ("area_of_buyer", RANDOM.choice(["02134", "10001", "07030"], N), "category"),
        ("income_by_zip", RANDOM.choice([52000, 61000, 75000], N), "number"),
        ("padded", RANDOM.choice(["00012", "00450", "12000"], N), "number"),
        ("hour", RANDOM.choice(["01", "09", "17"], N), "number"),
        ("sold", np.resize([20240131, 20240229, np.nan], N), "date"),
        ("sold", np.resize([20240131, 20240230], N), "number"),
        ("sold", np.resize([20240131, 20240131.5], N), "number"),
        ("Order Date", RANDOM.randint(45_000, 45_500, N), "date"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_column_is_treated_as_what_it_is(name, cells, kind):
    assert kinds(from_frame(FRAME.assign(**{name: cells})))[name] == kind


def test_what_is_left_out_is_reported_and_can_be_kept():
    frame = FRAME.assign(day=np.arange(N), country="DE")
    frame.loc[:4, "price"] = np.nan
    table = from_frame(frame)
    assert (table.n_rows, table.n_dropped) == (195, 5)
    assert "5 of 200 rows" in table.warnings[0]
    assert '"day" (identifier), "country" (constant)' in table.warnings[1]
    assert kinds(from_frame(frame, numeric=("day",)))["day"] == "number"


def test_stray_words_among_numbers_are_named_and_missing():
    table = from_frame(FRAME.assign(area=["ask", "n/a", *FRAME.area[2:]]))
    np.testing.assert_array_equal(values(table, "area"), [np.nan, np.nan, *FRAME.area[2:]])
    assert table.warnings == ('"area" has other text in 1 cell ("ask"), read as missing.',)


def test_a_number_in_another_unit_is_not_taken_at_face_value():
    table = from_frame(FRAME.assign(area=["1.2k", *FRAME.area[1:]]))
    assert np.isnan(values(table, "area")[0])


def test_markers_match_numbers_however_they_are_written():
    frame = FRAME.assign(area=["-200.0", "-200", "inf", "tbd", *FRAME.area[4:]])
    table = from_frame(frame, missing=("-200,inf", "TBD"))
    assert np.isnan(values(table, "area")).sum() == 4
    assert not table.warnings


def test_a_name_with_a_comma_can_stand_in_a_list():
    table = from_frame(
        FRAME.rename(columns={"area": "area (m2, net)"}), drop=("Town,area (m2, net)",)
    )
    assert [feature.column.name for feature in table.features] == ["sold", "rooms"]


def test_a_total_without_a_label_is_not_a_row():
    frame = FRAME.assign(price=FRAME.price.abs())
    with_total = pd.concat([frame, frame[["area", "price"]].sum().to_frame().T])
    assert from_frame(with_total).checksum == from_frame(frame).checksum


@given(
    cents=st.integers(-(10**11), 10**11),
    marks=st.sampled_from([",.", ".,", " ,", " .", "'."]),
    style=st.sampled_from(["{}", "${}", "{} €", "usd {}", "{} kg"]),
)
def test_a_number_survives_any_way_of_writing_it(cents, marks, style):
    digits = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    readings = read_numbers(pa.array([style.format(digits)]))
    assert readings.mark == marks[1]
    assert readings.values(readings.mark)[0] == cents / 100


@pytest.mark.parametrize(
    ("word", "number"),
    [("12.5%", 0.125), ("12,-", 12), ("12-", -12), ("1.360e+03", 1360), ("12,34,567", 1234567)],
)
def test_other_ways_to_write_a_number(word, number):
    readings = read_numbers(pa.array([word]))
    assert readings.values(".")[0] == readings.values(",")[0] == number


def test_times_of_day_are_seconds_since_midnight():
    words = pa.array(["12:30 am", "1:00 pm", "18.00.00", "soon"])
    np.testing.assert_array_equal(read_times("at", words)[1], [1800, 13 * 3600, 18 * 3600, np.nan])


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("flight_time", {"9:38": 34_680, "13:05": 47_100}),
        ("x", {"9:38": 34_680, "31:05": 111_900}),
        ("x", {"59:30": 3570, "1:02:03": 3723}),
        ("lap time", {"1:23.5": 83.5, "0:59.25": 59.25}),
        ("x", {"1h 30m": 5400, "45 min": 2700, "PT2H5S": 7205}),
        ("x", {"0 days 01:00:00": 3600, "1 day, 2:00:00": 93_600}),
    ],
)
def test_a_duration_is_a_number_of_seconds(name, seconds):
    cells = np.resize(list(seconds), N)
    table = from_frame(FRAME.assign(**{name: cells}))
    assert kinds(table)[name] == "number"
    assert values(table, name).tolist() == [seconds[cell] for cell in cells]


def test_a_duration_may_be_the_target():
    table = from_frame(FRAME.assign(price=np.resize(["2:05:00", "3:10:30"], N)))
    assert table.target.values[:2].tolist() == [7500, 11_430]


@pytest.mark.parametrize(("name", "n_features"), [("departure", 2), ("x", 3)])
def test_what_may_be_a_duration_keeps_its_length(name, n_features):
    minutes = RANDOM.randint(24 * 60, size=N)
    frame = pd.DataFrame({name: [f"{m // 60}:{m % 60:02}" for m in minutes], "price": 5 * minutes})
    table = from_frame(frame)
    assert table.n_features == n_features
    assert (rmse_of_least_squares(prepare(table, Scaling(), 0)) < 1e-6) == (name == "x")


A, B = RANDOM.uniform(1, 100, (2, N))


@pytest.mark.parametrize(
    ("columns", "warning"),
    [
        ({"price": A + B, "a": A, "b": B}, '"a" and "b" together give'),
        ({"price": A + B, "a": np.where(A < 9, np.nan, A), "b": B}, '"a" and "b" together give'),
        ({"price": A * B, "a": A, "b": B}, '"a" and "b" together give'),
        ({"price": A, "a": np.log(A)}, '"a" gives'),
        ({"price": FRAME.town.str.len()}, '"town" gives'),
        ({"price": A * (B > 40), "a": B > 40}, '"a" tells exactly whether "price" is above 0'),
        ({"a": np.where(B > 90, -999, A)}, "--missing=-999"),
    ],
)
def test_a_suspect_column_is_named(columns, warning):
    [found] = profile(from_frame(FRAME.assign(**columns))).warnings
    assert warning in found


def test_a_strong_but_honest_predictor_is_no_suspect():
    frame = FRAME.assign(price=A + B + RANDOM.normal(0, 2, N), a=A, b=B)
    assert not profile(from_frame(frame)).warnings


def test_a_table_too_large_once_encoded_is_refused_with_the_column_to_blame():
    frame = houses(5000).assign(street=[f"street {i % 90}" for i in range(5000)])
    with pytest.raises(BenchError, match=r'limit is 2 MB.*"street", with 90 inputs'):
        from_frame(frame, memory_limit_mb=2)
    assert from_frame(frame, memory_limit_mb=2, max_levels=10).n_features == 21
