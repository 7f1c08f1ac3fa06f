import json
from pathlib import Path

import pytest

import bench
from bench.gate.compare import compare_runs, open_run

OLD = Path(__file__).with_name("format_1")
SHOWN = json.loads((OLD / "shown.json").read_text())
FOLDERS = {name: OLD / name for name in SHOWN}


@pytest.mark.parametrize("name", SHOWN)
def test_old_figures_and_conclusions_read_the_same(name, tmp_path):
    run = bench.load(results=FOLDERS[name])
    shown = json.loads(run.table("json"))
    for old, new in zip(SHOWN[name]["rows"], shown["rows"], strict=True):
        close = {k: pytest.approx(v, rel=1e-12) for k, v in old.items() if isinstance(v, float)}
        assert {field: new[field] for field in old} == old | close
    old, new = (
        {(c["dataset"], c["subject"].split(",")[0], c["topic"], c["winner"]) for c in each}
        for each in (SHOWN[name]["conclusions"], shown["conclusions"])
    )
    # Intervals between models allow for shared rows, so some of those winners are no longer clear.
    assert all(c in new or (c[2] == "baselines" and (*c[:3], None) in new) for c in old)


@pytest.mark.parametrize("name", SHOWN)
def test_every_field_of_every_trial_is_still_there(name):
    run = bench.load(results=FOLDERS[name])
    lines = map(json.loads, run.path.read_text().splitlines())
    stored = {(t["case"], t["seed"]): t for t in lines if t.pop("type") == "trial"}
    for trial in run.trials().to_dict("records"):
        old = stored.pop((trial["case"], trial["seed"]))
        assert {k: list(trial[k]) if isinstance(trial[k], tuple) else trial[k] for k in old} == old
    assert not stored


def test_an_old_history_keeps_its_outcomes_and_an_old_export_is_its_run(tmp_path):
    runs = [open_run(path, OLD) for path in sorted(FOLDERS["history"].iterdir())]
    assert runs[-1].outcome.result == "accepted"
    rows = compare_runs(runs[-1], open_run(OLD / "export.json", OLD)).rows
    assert len(rows) == 12 and {row.ratio for row in rows} == {1}
    assert (
        "History" in bench.load(results=FOLDERS["history"]).report(tmp_path / "r.html").read_text()
    )


def test_a_run_of_format_2_opens_whole_but_for_the_text_of_its_params():
    run = bench.load(results=OLD.with_name("format_2") / "results")
    stored = [json.loads(line) for line in run.path.read_text().splitlines()]
    trials = [line["metrics"] for line in stored if line["type"] == "trial"]
    assert run.trials()[list(trials[0])].to_dict("records")[0] == trials[0]
    assert run.ok and "some text" in run.path.read_text()
    assert "some text" not in run.table("json")
