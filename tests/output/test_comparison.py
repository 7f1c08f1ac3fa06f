import json
import re
import subprocess
import sys

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.runs import case, default_run, simulate, store

from bench.cli.main import main
from bench.output.comparison import comparison
from bench.output.formats import FORMATS, render
from bench.output.report import report

FIELDS = """dataset model backend version loop device status reason trials rmse mae mse r2
adjusted_r2 train_s setup_s train_rows_per_s predict_rows_per_s predict_latency_s peak_rss_mb
n_train n_validation n_test n_features parameters"""


@pytest.fixture
def show(tmp_path, capsys):
    def show(run, *arguments):
        store(run, tmp_path)
        assert main(["show", "--results", str(tmp_path), *arguments]) == 0
        return capsys.readouterr().out

    return show


def flat(text):
    return " ".join(text.split())


def test_the_default_table_names_its_conditions_and_ranks_each_model(show):
    text = show(default_run(noise=0))
    assert "bike: y from 35 features; tuned loop, cpu, 1 thread, 5 seeds" in text
    ranks = re.findall(r"^relu-100x3 +(\w+) .* (\S+×)$", text, re.MULTILINE)
    assert ranks == [("keras", "1.00×"), ("mxnet", "1.20×"), ("torch", "1.60×")] * 3
    assert "Warning" not in text and "†" not in text and "peak MB" not in text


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
    for part in ("net † keras", "† No better than mean", "net mxnet unavailable", "jax pending"):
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
    text = flat(show(simulate(entries, noise=0)))
    assert "net torch 4.00 s 1.00 s 1.00 s 500 ms 500 ms 10.5 s" in text
    assert "tuned over stock: 4.00–4.00× in torch" in text
    assert "pays after 20 trainings in torch" in text


def test_two_devices_give_the_speed_up(show):
    entries = [(case(), {"train_s": 3.0}), (case(device="cuda:0"), {"train_s": 1.0})]
    assert "3.00 s 1.00 s 3.00–3.00× cuda:0" in flat(show(simulate(entries, noise=0)))


def test_a_sweep_gives_curves_and_crossovers(show):
    times = {("keras", 16): 1.0, ("keras", 64): 1.0, ("torch", 16): 2.0, ("torch", 64): 0.5}
    run = simulate(
        [(case(b, batch_size=n), {"train_s": t}) for (b, n), t in times.items()], noise=0
    )
    text = flat(show(run))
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
    document = comparison(run, extra=["inference", "memory"])
    texts = {format: render(document, format) for format in FORMATS}
    assert max(map(len, texts["table"].splitlines())) <= 100
    assert not re.search(r"\b(nan|inf|None)\b", texts["table"])
    assert report(run).headlines
