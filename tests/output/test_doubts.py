import json
from dataclasses import replace

import pytest
from markupsafe import escape
from support.pages import write
from support.runs import case, default_run, profile, simulate, store
from support.tables import from_frame, houses

from bench.cli.main import main
from bench.output.doubts import data_doubts, doubts
from bench.output.html import write_profile
from bench.preparing.profile import profile as profile_of

# As runs of release 0.1 hold them.
LEAK = (
    '"tax" gives the target "y" away, so every model will look better than it is. '
    'Unless that is meant, pass --drop "tax".'
)
FLAG = (
    '"bought" tells exactly whether "y" is above 0. '
    "If it is not known before the target is, leave it out with --drop."
)
HARMLESS = 'Left out the column "id" (identifier).'


@pytest.fixture(scope="module")
def run():
    entries = [(case("sklearn", "mean", rows=rows), {}) for rows in (100, 200)]
    return simulate(entries, warnings=(HARMLESS, LEAK, FLAG))


def test_each_kind_of_leak_that_is_found_is_a_doubt():
    frame = houses(200)
    frame = frame.assign(
        tax=frame.price / 8, dear=frame.price > frame.price.median(), id=range(200)
    )
    found = profile_of(from_frame(frame))
    assert len(found.warnings) == 3
    assert [text.split('"')[1] for text in data_doubts([found])] == ["tax", "dear"]


def test_show_has_each_leak_once_and_json_has_them(run, tmp_path, capsys):
    path = str(store(run, tmp_path).path)
    assert main(["show", path]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert f"Warning: bike: {LEAK} Warning: bike: {FLAG}" in text and text.count(LEAK) == 1
    assert main(["show", path, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["warnings"] == [f"bike: {LEAK}", f"bike: {FLAG}"]


def test_a_page_opens_with_a_leak_and_keeps_a_harmless_note_with_the_data(run, tmp_path):
    write_profile(next(iter(run.profiles.values())), tmp_path / "data.html")
    for page in (write(run, tmp_path), tmp_path / "data.html"):
        above, below = page.read_text().split("The data</h3>")
        assert above.count(escape(LEAK)) == 1 and escape(LEAK) not in below
        assert escape(HARMLESS) in below and escape(HARMLESS) not in above


@pytest.mark.parametrize(
    ("caveat", "leaks"),
    [('It leaks through "bought".', [LEAK]), ('"bought" is self-reported.', [LEAK, FLAG])],
)
def test_a_caveat_is_a_doubt_and_stands_for_a_leak_that_it_names(run, caveat, leaks):
    described = profile("bike", "sum", caveat=caveat, warnings=(LEAK, FLAG))
    found = doubts(replace(run, records=(described, *run.trials)))
    assert found == tuple(f"bike: {text}" for text in (caveat, *leaks))


@pytest.mark.parametrize(
    ("trial", "options", "text"),
    [
        (lambda s: {"train_queued_s": 0.4} if s % 2 else {}, {}, "2 of 5 trials had to wait"),
        ({"status": "unavailable"}, {}, "No network was trained"),
        ({}, {"jobs": 2}, "2 at a time"),
        (lambda s: {} if s else None, {}, "lacks 1 of its 5 trials"),
        (lambda s: {"machine": "ab"[s % 2]}, {}, "unlike machines (a and b)"),
    ],
)
def test_each_reason_for_doubt_is_named(trial, options, text):
    (doubt,) = doubts(simulate([(case(), trial)], **options))
    assert text in doubt


def test_a_quiet_run_and_waiting_for_a_gpu_or_by_habit_raise_no_doubt():
    assert doubts(simulate([(case(), {"train_cpu_s": 0.6})])) == ()
    assert doubts(default_run()) == ()
    assert doubts(simulate([(case(device="cuda:0"), {"train_cpu_s": 0.1})])) == ()
