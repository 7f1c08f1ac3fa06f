import csv
import json
from dataclasses import fields
from pathlib import Path

import pytest
from support.tables import houses

from bench.cli.data_options import DATA_FLAGS
from bench.cli.main import main
from bench.study.dataset import Dataset

SALES = str(Path(__file__).parents[2] / "examples" / "sales.toml")


def test_json_says_what_was_read_and_warnings_stay_out_of_it(cli, tmp_path):
    frame = houses().assign(id=range(60))
    frame.loc[:1, "price"] = -200
    frame.loc[5:7, "area"] = -200
    frame.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    done = cli(
        "describe", "--data", "a.csv", "--target", "Price", "--missing=-200", "--format=json"
    )
    found = json.loads(done.out)
    assert (done.status, found["n_rows"], found["n_dropped"]) == (0, 58, 2)
    assert found["target"]["name"] == "price"
    assert found["target"]["mean"] == pytest.approx(frame.price[2:].mean())
    assert [(c["name"], c["kind"], c["missing"]) for c in found["columns"]] == [
        ("area", "number", 3),
        ("town", "category", 0),
        ("sold", "date", 0),
        ("rooms", "number", 0),
        ("id", "ignored", 0),
    ]
    assert '"id" (identifier)' in done.err


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_a_dataset_that_leaks_says_so(capsys, format):
    assert main(["describe", "spend-book", "--format", format]) == 0
    assert "It leaks" in capsys.readouterr().out


def test_a_study_files_dataset_takes_flags_and_gets_a_page(capsys, tmp_path):
    page = tmp_path / "sales.html"
    arguments = ["--study", SALES, "--drop", "garden", "--format", "csv", "--output", str(page)]
    assert main(["describe", *arguments]) == 0
    rows = {row["name"]: row for row in csv.DictReader(capsys.readouterr().out.splitlines())}
    assert rows["garden"]["kind"] == rows["sale_id"]["kind"] == "ignored"
    assert "log(0 + x)" in rows["area_m2"]["treatment"]
    assert "district" in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a dataset"),
        (["bkie"], 'Did you mean "bike"'),
        (["bike", "--dataset", "spend"], "takes one dataset"),
        (["bike", "--drop", "temperature"], 'no column "temperature"'),
        (["bike", "--test-size", "20"], "a fraction"),
        (["bike", "--test-size", "0.999"], "too few rows"),
        (["bike", "--rows", "0"], "rows must be"),
    ],
)
def test_a_bad_request_exits_2(capsys, arguments, message):
    assert main(["describe", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_every_data_flag_is_a_key_of_a_study_file():
    assert set(DATA_FLAGS) - {field.name for field in fields(Dataset)} == {"data"}
