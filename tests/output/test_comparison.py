import json
import re
import subprocess
import sys

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.runs import case, default_run, own_run, simulate, store

from bench.cli.main import main
from bench.output.comparison import comparison
from bench.output.formats import FORMATS, render
from bench.output.report import report

FIELDS = """dataset model backend version loop device status reason trials rmse mae mse r2
adjusted_r2 train_s setup_s train_rows_per_s predict_rows_per_s predict_latency_s peak_rss_mb
n_train n_validation n_test n_features parameters"""
OWN_TIMES = {  # set-up, next set-up and training, for stock and for tuned
    "keras": ((1.2, 1.0, 3.0), (0.8, 0.5, 0.2)),
    "keras-jax": ((2.5, 1.5, 0.4), (2.5, 0.1, 0.05)),
    "keras-torch": ((0.1, 0.1, 2.0), (0.2, 0.1, 0.5)),
}


@pytest.fixture
def show(tmp_path, capsys):
    def show(run, *arguments):
        store(run, tmp_path)
        assert main(["show", "--results", str(tmp_path), *arguments]) == 0
        return capsys.readouterr().out

    return show


def flat(text):
    return " ".join(text.split())


def test_the_default_run_fits_one_screen_with_its_answer_first(show):
    text = show(default_run(noise=0))
    assert len(text.splitlines()) <= 45 and text.count("\n\n") == 1
    assert text.startswith("In our faster loops (tuned loops), keras is fastest.")
    assert "\ntuned loop, cpu, 1 thread, 5 seeds\n" in text
    assert re.findall(r"relu-100x3 +(\w+)", text) == ["keras", "mxnet", "torch"] * 3
    assert not re.search("Warning|†|peak MB|standard deviation|stock", text)
    assert "standard deviation" in show(default_run(), "--details")


def test_a_users_model_is_answered_in_twenty_lines(show):
    ways = {
        (backend, loop): times
        for backend, each in OWN_TIMES.items()
        for loop, times in zip(("stock", "tuned"), each, strict=True)
    }
    others = [(case("sklearn", model), {}) for model in ("linear", "mean")]
    run = own_run(ways, others=others, noise=0)
    text = show(run)
    assert len(text.splitlines()) <= 20
    assert flat(text).startswith(
        "build (nets/mine.py): keras-torch's tuned loop is soonest, at 700 ms for 1 training with "
        "set-up; keras's stock loop takes 4.20 s, 6.0× as long. keras-jax's tuned loop overtakes "
        "it from 6 trainings, and keras's tuned loop from 20 epochs. "
        "To use it: python -m bench recipe --backend keras-torch --loop tuned"
    )
    assert "build keras-torch tuned 700 ms 200 ms 500 ms" in flat(text)
    (advice,) = json.loads(show(run, "--trainings", "20", "--format", "json"))["advice"]
    names = "dataset", "model", "backend", "loop", "trainings", "total_s"
    expected = "bike", "build", "keras-jax", "tuned", 20, pytest.approx(5.4)
    assert tuple(map(advice.get, names)) == expected


def test_a_loop_that_could_not_be_checked_is_said_to_be_so(show):
    ways = {("keras", "stock"): (1, 1, 3), ("keras", "tuned"): (1, 1, 1)}
    text = flat(show(own_run(ways, checks={("keras", "tuned"): "unknown"}, noise=0)))
    assert "not advised, as it could not be checked against stock: it stays random." in text
    assert "recipe" not in text


def test_an_estimate_is_marked_in_sentences_too(show):
    times = {"keras": (7.0, 0.2), "torch": (1.0, 0.4)}
    entries = [(case(name), {"stock_train_s": s, "train_s": t}) for name, (s, t) in times.items()]
    text = flat(show(simulate(entries, noise=0), "--details"))
    assert "(stock loops), torch is fastest, by estimate." in text
    assert "at an estimated 2.5× to 35× the speed of stock" in text
    assert "keras takes 7.0× as long, by estimate." in text and "200 ms ~7.0 s" in text


@pytest.mark.parametrize("command", ["run", "show", "report"])
def test_no_trainings_is_a_bad_request(command, capsys, tmp_path):
    store(default_run(), tmp_path)
    assert main([command, "--results", str(tmp_path), "--trainings", "0"]) == 2
    assert "--trainings must be a whole number from 1" in capsys.readouterr().err


def test_json_has_every_promised_field(show):
    data = json.loads(show(default_run(), "--format", "json"))
    assert (data["run"], len(data["rows"])) == ("run-0", 24)
    assert all(data["rows"][0][name] is not None for name in set(FIELDS.split()) - {"reason"})


def test_trouble_is_said_in_the_row_and_explained_below(show):
    entries = [
        (case("keras"), {"rmse": 300.0}),
        (case("mxnet"), {"status": "unavailable", "reason": "it needs\nPython 3.11"}),
        (case("jax"), lambda seed: None),
        (case("sklearn", "mean"), {}),
    ]
    text = flat(show(simulate(entries, caveat="It leaks.")))
    for part in (
        "net † keras",
        "† No better than mean",
        "net mxnet – unavailable",
        "jax – pending",
    ):
        assert part in text
    assert "Unavailable: net (mxnet): it needs Python 3.11" in text
    assert "Warning: bike: It leaks." in text and text.count("It leaks.") == 1
    assert "run --resume run-0" in text


def test_extra_columns_come_when_asked_for(show):
    run = simulate([(case(device="cuda:0"), {"peak_gpu_mb": 77.0})])
    assert "peak MB GPU MB" in flat(text := show(run, "--extra", "memory"))
    assert "one row" not in text
    assert "147k 0.100 ms 300 77.0" in flat(show(run, "--extra", "inference,memory"))


def test_a_misspelt_extra_is_a_bad_request(capsys):
    assert main(["show", "--extra", "memroy"]) == 2
    assert 'Did you mean "memory"?' in capsys.readouterr().err


def test_loops_stand_side_by_side_with_set_up_apart(show):
    loops = {"stock": (4.0, 1.0), "tuned": (1.0, 0.5), "compiled": (0.5, 10.5)}
    entries = [(case(loop=k), {"train_s": t, "setup_s": s}) for k, (t, s) in loops.items()]
    text = flat(show(simulate(entries, noise=0), "--details"))
    assert "net torch tuned 1.50 s 500 ms 1.00 s" in text
    assert "compiled loop overtakes it from 201 epochs" in text


def test_two_devices_give_the_speed_up(show):
    entries = [(case(), {"train_s": 3.0}), (case(device="cuda:0"), {"train_s": 1.0})]
    assert "3.00 s 1.00 s 3.00× cuda:0" in flat(show(simulate(entries, noise=0), "--details"))


def test_a_sweep_gives_curves_and_crossovers(show):
    times = {("keras", 16): 1.0, ("keras", 64): 1.0, ("torch", 16): 2.0, ("torch", 64): 0.5}
    run = simulate(
        [(case(b, batch_size=n), {"train_s": t}) for (b, n), t in times.items()], noise=0
    )
    text = flat(show(run, "--details"))
    assert "16 4.67k 2.33k 64 4.67k 9.34k" in text
    assert "torch overtakes keras between batch 16 and 64" in text
    (crossover,) = json.loads(show(run, "--format", "json"))["crossovers"]
    assert (crossover["axis"], crossover["after"]) == ("batch_size", "torch")


def test_the_layer_summary_adds_up(show):
    run = simulate([(case(), {})])
    assert "bike, net: 23,901 parameters" in show(run, "--network")
    layers = json.loads(show(run, "--network", "--format", "json"))["layers"]
    assert [layer["parameters"] for layer in layers] == [3600, 10100, 10100, 101]


def test_show_imports_nothing_slow(tmp_path):
    store(default_run(), tmp_path)
    command = [sys.executable, "-X", "importtime", "-m", "bench", "show", "--results", tmp_path]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "scipy.special" in imports
    assert not re.search(r"\| +(pandas|matplotlib|sklearn|scipy\.stats)\b", imports)


cases = st.builds(
    case,
    st.sampled_from(["keras", "torch", "a_long_file_of_adapters.py:AndALongClassName"]),
    st.sampled_from(["net", "net", "linear", "mean"]),
    batch_size=st.sampled_from([16, 64]),
    device=st.sampled_from(["cpu", "cuda:0"]),
    loop=st.sampled_from(["stock", "tuned", "compiled"]),
    rows=st.sampled_from([100, 1000]),
)
trials = st.sampled_from(
    [
        {},
        {"train_s": 1e-5, "rmse": 0.0},
        {"train_s": 1e4, "rmse": 1e30, "setup_s": None},
        {"status": "failed", "reason": "x" * 300},
        lambda seed: {"machine": "ab"[seed % 2]},
        lambda seed: {} if seed == 1 else None,
    ]
)


@settings(max_examples=40, phases=[Phase.generate], derandomize=True, deadline=None)
@given(st.lists(st.tuples(cases, trials), min_size=1, max_size=14), st.integers(1, 4))
def test_any_run_prints_within_100_columns_and_lays_out_as_a_page(entries, seeds):
    run = simulate(entries, seeds=seeds)
    document = comparison(run, extra=["inference", "memory"], details=True)
    texts = {format: render(document, format) for format in FORMATS}
    assert max(map(len, texts["table"].splitlines())) <= 100
    assert not re.search(r"\b(nan|inf|None)\b", texts["table"])
    assert report(run).headlines
    for section in (section for section in document.sections if section.rows):
        assert not any(set(column) == {"–"} for column in zip(*section.rows, strict=True))
