import pandas as pd
import pytest
from support.runs import simulate

from bench.output.reproduction import reproduction
from bench.store.encoding import as_stored
from bench.study.cases import backends_of, cases_of
from bench.study.load import load_study


@pytest.fixture
def said(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")

    def said(command="python -m bench run", **flags):
        study = load_study(**flags)
        entries = [(case, lambda seed: None) for case in cases_of(study, backends_of(study))]
        run = simulate(entries, command=command, study=study.document())
        panel = reproduction(as_stored(run.header))
        return "\n".join([panel.intro, *panel.notes])

    return said


@pytest.mark.parametrize("flags", [{}, {"dataset": "bike", "test_size": 0.3}, {"model": "all"}])
def test_what_is_built_in_needs_nothing(said, flags):
    assert said(**flags) == "To reproduce this run:"


def test_files_and_code_are_named(said):
    text = said(
        "python -m bench run 'my study.toml'",
        data="bike.parquet",
        test_data="later.csv",
        target="y",
        train="models/ridge.py:fit",
    )
    for need in ("my study.toml", "file bike.parquet", "file later.csv", "models/ridge.py:fit"):
        assert need in text
    assert "…" not in text


def test_an_omitted_folder_is_explained(said, tmp_path):
    text = said(data=tmp_path / "sales.csv", target="y")
    assert "file …/sales.csv" in text and 'Fill in each "…"' in text


def test_a_run_from_python_asks_for_its_frame_and_its_objects(said):
    text = said("", data=pd.DataFrame({"y": [1]}), target="y", model=lambda x, y: None)
    assert text.startswith("No command") and "DataFrame" in text and "Python object" in text
