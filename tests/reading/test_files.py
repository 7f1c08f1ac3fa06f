import bz2
import csv
import gzip
import io
import lzma
import os
import zipfile
from contextlib import suppress

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import from_file, from_frame, houses, kinds, values

from bench.core.errors import BenchError
from bench.preparing.profile import profile
from bench.reading import splitting

FRAME = houses()
CLEAN = FRAME.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()
CHECKSUM = from_frame(FRAME).checksum


def text(frame=FRAME, **options):
    return frame.to_csv(**{"index": False, **options})


def written(**styles):
    return FRAME.assign(**{name: FRAME[name].map(style) for name, style in styles.items()})


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def with_line(line, at=20):
    return "\n".join([HEADER, *LINES[:at], line, *LINES[at:]])


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons": text(sep=";"),
    "tabs": text(sep="\t"),
    "bars": text(sep="|"),
    "spaces": text(sep=" "),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "space after the separator": text(sep="\t", quoting=csv.QUOTE_ALL).replace("\t", ", "),
    "old Mac line ends": text(lineterminator="\r"),
    "Windows": text(lineterminator="\r\n").encode("cp1252"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": text(sep="\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "bzip2 at level 1": bz2.compress(CLEAN.encode(), 1),
    "zip": zipped({"data/": "", "data/a.csv": CLEAN, "__MACOSX/._a.csv": "x", "README.txt": "x"}),
    "zipped Parquet": zipped({"a.parquet": FRAME.to_parquet()}),
    "markup in a name": CLEAN.replace("area", "<b>area</b>"),
    "names in angle brackets": CLEAN.replace("area,town", "<a >,<TOWN>"),
    "UTF-32": CLEAN.encode("utf-32"),
    "aligned columns": "  " + text(sep="|", quoting=csv.QUOTE_NONNUMERIC).replace("|", " \t  "),
    "Zstandard": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "xz": lzma.compress(CLEAN.encode()),
    "titles": "sep=,\nSales, by price\nExported,2024-03-01\n\n,,,,\n" + CLEAN,
    "titles on Windows": ("Sales\n\n" + CLEAN).replace("\n", "\r\n"),
    "notes that name the target": "Model: price = a + b area + c rooms + e\n" + text(sep=" "),
    "group names": "house,,sale,,\n" + CLEAN,
    "units": with_line("m2,,date,count,EUR", at=0),
    "padded names": CLEAN.replace(HEADER, " Area ,TOWN,Sold , rooms, Price "),
    "commented header": "# " + CLEAN,
    "empty rows": with_line("\n,,,,\n  ") + "\n,,,,\n\n",
    "empty columns": "\n".join(f",{line},," for line in [HEADER, *LINES]),
    "separator after data only": "\n".join([HEADER, *(f"{line}," for line in LINES)]),
    "comment": with_line("# checked, twice"),
    "repeated header": with_line(HEADER),
    "labelled total": CLEAN + "Total,,,180,123456\nSource: the land registry\n",
    "pandas index": text(index=True),
    "R row names": text(sep="\t", index=True, index_label=False),
    "thousands commas": text(written(area="{:,.2f}".format, price="{:,.2f}".format)),
    "thousands points": text(written(area=german, price=german), sep=";"),
    "thousands spaces": text(written(area=lambda x: german(x).replace(".", "\xa0")), sep=";"),
    "apostrophes": text(written(area=lambda x: f"{x:,.2f}".replace(",", "'"))),
    "accounting": text(written(price=lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})")),
    "euros": text(written(price=lambda x: f"{german(x)} €".replace("-", "−")), sep=";"),
    "a unit in each cell": text(written(area="{} m²".format)),
    "levels in any case": CLEAN.replace("Zürich", " ZÜRICH ", 4),
    "day first": text(date_format="%d/%m/%Y"),
    "month first": text(date_format="%m/%d/%y"),
    "dotted dates": text(date_format="%d.%m.%Y"),
    "month names": text(date_format="%B %d, %Y"),
    "short month names": text(date_format="%d-%b-%y"),
    "compact dates": text(date_format="%Y%m%d"),
    "time zones": text(date_format="%Y-%m-%dT%H:%M:%S+02:00"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, form):
    table = from_file(tmp_path / "houses.csv", SAVED[form])
    assert (table.checksum, table.n_dropped) == (CHECKSUM, 0)


def test_a_file_without_a_header_has_numbered_columns(tmp_path):
    table = from_file(tmp_path / "a.data", text(header=False, sep=" "), target="5")
    assert table.checksum == CHECKSUM
    assert list(kinds(table)) == ["1", "2", "3", "4"]


def test_a_first_row_with_gaps_is_not_taken_for_a_header(tmp_path):
    content = "?,Ulm,?,?,100.5\n" + text(header=False)
    assert from_file(tmp_path / "a.csv", content, target="5").n_rows == 61


def test_years_may_name_columns(tmp_path):
    frame = FRAME[["town", "area", "rooms", "price"]].set_axis(["town", 2021, 2022, 2023], axis=1)
    assert from_file(tmp_path / "a.csv", text(frame), target="2023").n_rows == 60


def test_what_is_odd_only_far_down_a_file_is_handled_too(tmp_path):
    frame = houses(30_000).assign(town="Ulm").astype({"area": object, "rooms": object})
    frame.loc[29_990:, "town"] = "Zürich"
    frame.loc[29_998, ["area", "rooms"]] = "ask", 2.5
    table = from_file(tmp_path / "a.csv", text(frame).encode("cp1252"))
    assert kinds(table) == {"area": "number", "town": "category", "sold": "date", "rooms": "number"}
    assert values(table, "rooms")[29_998] == 2.5
    assert np.isnan(values(table, "area")).sum() == 1


def test_parquet_and_workbooks_read_as_text_does(tmp_path):
    FRAME.set_axis(FRAME.index[::-1] ** 2).to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["price", "is net"]}).to_excel(book, sheet_name="About", index=False)
        mixed = FRAME.astype({"price": object})
        mixed.loc[3, "price"] = f"{FRAME.price[3]:,.2f}"
        mixed.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2)
    assert from_file(tmp_path / "a.parquet").checksum == CHECKSUM
    table = from_file(tmp_path / "a.xlsx")
    assert (table.checksum, table.reading) == (CHECKSUM, 'sheet "Data", a header, data from row 5')


def test_arff_keeps_its_declared_types(tmp_path):
    header = """% houses
        @RELATION houses
        @ATTRIBUTE area INTEGER [0, 2500]
        @ATTRIBUTE town STRING
        @ATTRIBUTE sold DATE "yyyy-MM-dd"
        @ATTRIBUTE rooms {1,2,3,4,5}
        @ATTRIBUTE 'price'\treal
        @DATA
    """
    rows = text(header=False, quoting=csv.QUOTE_NONNUMERIC) + "50,Ulm,2023-05-05,2,?\n"
    table = from_file(tmp_path / "a.arff", header + rows)
    assert table.n_dropped == 1
    assert table.n_features == from_frame(FRAME, categorical=("rooms",)).n_features
    np.testing.assert_array_equal(values(table, "area"), FRAME.area)


def test_two_sheets_with_the_target_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        houses(seed=1).to_excel(book, sheet_name="2023", index=False)
        FRAME.to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(BenchError, match=r'"2023", "2024".*--sheet'):
        from_file(tmp_path / "a.xlsx")
    assert from_file(tmp_path / "a.xlsx", sheet="2024").checksum == CHECKSUM


def rows_of(header, row):
    return "\n".join([header, *(row(i) for i in range(1, 13))])


@pytest.mark.parametrize(
    ("content", "flag", "option", "first"),
    [
        (rows_of("x;price", lambda i: f"{i}.111;{i}"), "--decimal", {"decimal": ","}, 1111),
        (rows_of("x,price", lambda i: f'"{i},125",{i}'), "--decimal", {"decimal": "."}, 1125),
        (
            rows_of("x,price", lambda i: f"2/{i}/1970,{i}"),
            "--day-first",
            {"day_first": True},
            86_400,
        ),
        (rows_of("0,1,2", lambda i: f"{i}.5,{i % 3},{i}"), "--header", {"header": True}, 1.5),
    ],
    ids=["1.111", "1,125", "2/1/1970", "0,1,2"],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(tmp_path, content, flag, option, first):
    target = "price" if "price" in content else "2"
    with pytest.raises(BenchError, match=flag):
        from_file(tmp_path / "a.csv", content, target)
    table = from_file(tmp_path / "a.csv", content, target, **option)
    assert table.features[0].column.values[0] == first


def test_another_column_settles_the_decimal_mark(tmp_path):
    content = rows_of("x;price", lambda i: f"{i}.125;{i},5")
    assert values(from_file(tmp_path / "a.csv", content), "x")[0] == 1125


def test_a_dropped_column_is_never_in_doubt(tmp_path):
    content = rows_of("day,x,price", lambda i: f"2/{i}/2020,{i % 5}.5,{i}")
    assert from_file(tmp_path / "a.csv", content, drop=("day",)).n_features == 1


@pytest.mark.parametrize("name", ["−", "µ", "€", "²", "é", "’", "цена"])  # noqa: RUF001
def test_utf_8_with_one_odd_character_is_not_taken_for_a_code_page(tmp_path, name):
    content = rows_of(f"x{name}1,price", lambda i: f"{i % 5},{i}")
    assert list(kinds(from_file(tmp_path / "a.csv", content))) == [f"x{name}1"]


def test_an_encoding_can_be_named(tmp_path):
    content = rows_of("x,цена", lambda i: f"{i % 5},{i}").encode("cp1251")
    with pytest.raises(BenchError, match="--encoding"):
        from_file(tmp_path / "a.csv", content, "цена")
    assert from_file(tmp_path / "a.csv", content, "цена", encoding="cp1251").n_rows == 12


def test_rows_that_end_early_are_kept_and_reported(tmp_path):
    content = rows_of("price,x,z", lambda i: f"{i},{i % 4}" + (f",{i % 3}" if i != 5 else ""))
    table = from_file(tmp_path / "a.csv", content)
    assert table.n_rows == 12
    assert "line 6" in table.warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (HEADER, "no rows of data"),
        ("\n".join([HEADER, *LINES[:4]]), "too few rows: 4"),
        (with_line("50,Ulm,2023-05-05,2,1,200.5"), "Line 22 .* has 6 cells"),
        (with_line('50,"Ulm,2023-05-05,2,200.5'), "Line 22 .* quote"),
        (rows_of("price,x,note", lambda i: f"{i},{i % 3},{chr(34) * (i == 11)}ok"), "Line 12"),
        (rows_of("price x z", lambda i: f"{i} {i % 3} {i % 4 or ''}"), "Line 5 .* has 2 cells"),
        (with_line("inf,Ulm,2023-05-05,2,200.5"), '"area".* infinite value in line 22 of a.csv'),
        (with_line("50,Ulm,2023-05-05,2,-Infinity"), '"price".* infinite'),
        (text(written(price=lambda x: f"${x}" if x > 9000 else f"€{x}")), "mixes currencies"),
        (text(date_format="%d/%m/%Y") + "50,Ulm,12/31/2023,2,200.5", "Write its dates one way"),
        (text(FRAME.assign(price="high")), 'holds text, such as "high"'),
        (text(FRAME.assign(price=7)), "is constant"),
        (text(FRAME[["price"]]), "no column to predict"),
        (CLEAN.replace("price", "Prize"), 'no column "price". Did you mean "Prize"'),
        (CLEAN.replace("rooms", "price"), "two columns named"),
        ("\n".join([*LINES[:20], HEADER, *LINES[20:]]), "data above its header"),
        (FRAME.drop(columns="sold").to_json(orient="records"), "JSON"),
        (FRAME.to_html(), "web page"),
        ("<!DOCTYPE html>\nNot found", "web page"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 2 files"),
        ("1," * 100_001, "too many columns"),
        (bz2.compress(CLEAN.encode())[:300], "cut short"),
        (gzip.compress(CLEAN.encode())[:300], "cut short"),
        (b"PK\x03\x04 and no more", "as a workbook"),
        (bytes(range(256)), "--encoding"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, content, message):
    with pytest.raises(BenchError, match=message):
        from_file(tmp_path / "a.csv", content)


@pytest.mark.parametrize("at", [3, 250])
@pytest.mark.parametrize("piece", ["x", "some words, ", "a line, longer than most of them\n"])
def test_a_cell_of_megabytes_is_one_cell(tmp_path, piece, at):
    frame = houses(300).assign(note=[f"note {i}" for i in range(300)])
    frame.loc[at, "note"] = piece * (2_500_000 // len(piece))
    assert from_file(tmp_path / "a.csv", text(frame)).checksum == from_frame(frame).checksum


@pytest.mark.parametrize("block", [1, 100, 1 << 22])
def test_each_row_knows_its_line(tmp_path, monkeypatch, block):
    monkeypatch.setattr(splitting, "_BLOCK_CHARACTERS", block)
    content, starts = "Title\n\nprice,x,note\n", []
    for i in range(300):
        content += ["", "\n", "# checked\n", ",,\n", ",5,no target\n"][i % 5]
        starts.append(content.count("\n") + 1)
        content += f"{i},{i % 7}" + [",a", ',"b\n\nc"', "", ',"d\ne",,'][i % 4] + "\n"
    table = from_file(tmp_path / "a.csv", content.replace("\n", "\r\n"), skip_rows=1)
    assert table.target.values.tolist() == list(range(300))
    assert [table.locate(i) for i in range(300)] == [f"line {n} of a.csv" for n in starts]


def test_a_word_far_down_a_column_of_long_decimals_changes_no_number(tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "_BLOCK_CHARACTERS", 500)
    area = np.random.RandomState(0).lognormal(0, 9, 400)
    frame = houses(400).assign(area=[*area[:-1], "ask"], weight=area)
    table = from_file(tmp_path / "a.csv", text(frame))
    np.testing.assert_array_equal(values(table, "area"), [*area[:-1], np.nan])
    np.testing.assert_array_equal(values(table, "weight"), area)


@pytest.mark.parametrize("odd", ["ask,1", "ask", "2.5", '2.5,"a\nb"', " 2.5 ,1,"])
def test_an_odd_line_far_down_a_column_of_short_decimals_changes_no_other(
    tmp_path, monkeypatch, odd
):
    monkeypatch.setattr(splitting, "_BLOCK_CHARACTERS", 500)
    cells = np.resize(["1.50", "1.230", "12.125", "7"], 400)
    lines = [f"{i};{cell};{i % 3}" for i, cell in enumerate(cells)]
    lines[300] = "300;" + odd.replace(",", ";")
    table = from_file(tmp_path / "a.csv", "\n".join(["price;x;z", *lines]))
    expected = cells.astype(float)
    expected[300] = np.nan if "ask" in odd else 2.5
    np.testing.assert_array_equal(values(table, "x"), expected)
    assert table.locate(301) == f"line {303 + odd.count(chr(10))} of a.csv"


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.text('",; \t\n\r#1.', max_size=3))))
def test_a_garbled_file_is_read_or_refused_with_a_reason(tmp_path_factory, insertions):
    content = CLEAN
    for at, characters in insertions:
        content = content[:at] + characters + content[at:]
    with suppress(BenchError):
        assert from_file(tmp_path_factory.getbasetemp() / "garbled.csv", content).n_rows >= 10


def test_the_contents_and_not_the_name_say_whether_a_file_is_compressed(tmp_path):
    assert from_file(tmp_path / "a.csv.gz", CLEAN).checksum == CHECKSUM


def test_a_file_name_that_is_not_utf_8_is_made_printable(tmp_path):
    table = from_file(tmp_path / os.fsdecode(b"caf\xe9.csv"), CLEAN + "Total,,,,1\n")
    assert "caf\ufffd.csv" in msgspec.json.encode(profile(table)).decode()
    with pytest.raises(BenchError, match='Did you mean "caf\ufffd'):
        from_file(tmp_path / os.fsdecode(b"caf\xe8.csv"))


def test_a_misspelt_file_gets_the_nearest_one(tmp_path):
    (tmp_path / "houses.csv").write_text(CLEAN)
    with pytest.raises(BenchError, match=r'Did you mean "houses\.csv"'):
        from_file(tmp_path / "huoses.csv")
