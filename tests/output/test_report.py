from dataclasses import replace
from xml.etree import ElementTree

import msgspec
import pytest
from PIL import Image
from support.pages import plotted, write
from support.runs import case, own_run, profile, simulate, store

import bench
from bench.analysis.summary import results_of
from bench.cli.main import main
from bench.core.errors import BenchError
from bench.core.profile import ColumnProfile, Correlations, Histogram, Pairs, Period
from bench.output.html import write_profile

HOSTILE = "<script>$x_1$[red]"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    entries = [
        (case("keras"), {"train_s": 0.9}),
        (case("torch"), {"train_s": 12.0}),
        (case("mxnet"), {"status": "failed", "reason": "<img src=x onerror=alert(1)>"}),
        (case("_mine"), {"train_s": 2.0}),
        (case(HOSTILE, "linear"), {"train_s": 0.001}),
    ]
    run = simulate(entries, command="python -m bench run --name '</pre>'")
    return write(run, tmp_path_factory.mktemp("page"))


def test_names_stay_text_in_the_page_and_its_plots(page):
    html = page.read_text()
    assert html.count("<script") == 1 and html.count("</pre>") == 1 and "<img src=x" not in html
    assert "&lt;img src=x onerror=alert(1)&gt;" in html
    assert {HOSTILE, "_mine"} <= set(plotted(html)["bike: error against training time"])


def test_the_page_has_conclusions_measures_and_provenance(page):
    html = page.read_text()
    assert html.index('class="headlines"') < html.index("<table")
    for text in ("adjusted R²", "yes (8.", "23,901 parameters", "sum-bike", "Test CPU"):
        assert text in html
    assert "History" not in html


def test_earlier_runs_give_a_history_with_what_changed(tmp_path, capsys):
    for day in range(1, 9):
        entries = [(case("sklearn", "mean"), {"train_s": 1.0 + (day > 4)})]
        created, version = f"2026-01-0{day}T00:00:00+00:00", f"{1 + (day > 4)}.0"
        run = simulate(entries, rng=day, created=created, version=version)
        store(run, tmp_path / "results")
    (tmp_path / "results" / "stray.jsonl").write_text("no run")
    html = write(run, tmp_path).read_text()
    assert "1.0 → 2.0" in html
    assert {"change", "8 runs, oldest first"} <= set(plotted(html)["bike, mean: history"])
    assert "stray.jsonl" in capsys.readouterr().err


def test_sweeps_loops_and_devices_are_drawn(tmp_path):
    entries = [
        (case(batch_size=batch, device=device, loop=loop), {"train_s": time})
        for batch, device, time in [
            (8, "cpu", 1),
            (8, "cuda:0", 3),
            (64, "cpu", 1),
            (64, "cuda:0", 0.3),
        ]
        for loop in ("stock", "tuned")
    ]
    html = write(simulate(entries), tmp_path).read_text()
    figures = plotted(html)
    assert {"crossover", "torch cuda:0"} <= set(figures["bike: throughput by batch size"])
    assert "Is the GPU worth it?" in html


def test_the_page_of_a_users_model_can_be_read_alone(tmp_path):
    layers = {"layers": (("first", "Dense", 1234),), "parameters": 1234}
    ways = {("keras", "stock"): (1, 1, 3, layers), ("keras-jax", "tuned"): (2, 1, 1, layers)}
    run = own_run(ways, others=[(case("sklearn", "mean"), {})])
    html = write(run, tmp_path, "--trainings", "3").read_text()
    figures = plotted(html)
    assert {"set-up", "training"} <= {text.strip() for text in figures["bike: the whole wait"]}
    assert "mean" not in figures["bike: error against training time"]
    for text in ("for 3 trainings", "Keras on TensorFlow", "nets/mine.py", "1,234 parameters"):
        assert text in html
    assert "Dense" in html and "10 epochs in batches of 32" in html


def test_a_loss_curve_runs_as_long_as_its_longest_seed():
    run = simulate([(case(), lambda seed: {"losses": (9.0, 5.0, 2.0)[: 1 + seed]})], seeds=3)
    assert results_of(run)[0].curve("losses") == [9, 5, 2]


def test_a_run_with_no_result_and_no_profile_still_gives_a_page(tmp_path):
    run = simulate([(case(), {"status": "timeout", "reason": "it hung"})])
    html = write(replace(run, records=run.trials), tmp_path).read_text()
    assert "No case gave a result." in html and "it hung" in html


@pytest.mark.parametrize("format", ["svg", "png"])
def test_figures_are_saved_inside_their_folder_whatever_the_names(tmp_path, format):
    run = simulate([(case("sklearn", "mean", "../../a b"), {})])
    write(run, tmp_path, "--figures", str(tmp_path / "f"), "--figure-format", format)
    names = ["error-against-training-time", "the-targets-distribution", "training-time"]
    files = sorted((tmp_path / "f").iterdir())
    assert [file.name for file in files] == [f"a-b-{name}.{format}" for name in names]
    if format == "png":
        assert Image.open(files[0]).width > 1000
    else:
        assert ElementTree.parse(files[0]).getroot().tag.endswith("svg")


@pytest.mark.parametrize("output", ["run-0.jsonl", ".", "run-0.jsonl/report.html"])
def test_a_bad_output_path_is_refused_and_the_run_is_kept(tmp_path, capsys, output):
    run = store(simulate([(case(), lambda seed: None)]), tmp_path)
    before = run.path.read_bytes()
    assert main(["report", str(run.path), "--output", str(tmp_path / output)]) == 2
    assert "Choose" in capsys.readouterr().err
    assert run.path.read_bytes() == before


@pytest.mark.parametrize("name", ["out.pdf", "out.md", "out"])
def test_a_page_is_written_under_no_other_extension(tmp_path, capsys, name):
    run, output = store(simulate([(case(), lambda seed: None)]), tmp_path), tmp_path / name
    for command in (["report", str(run.path)], ["describe", "bike"]):
        assert main([*command, "--output", str(output)]) == 2
        error = capsys.readouterr().err
        assert "ends in .html" in error and ("print it" in error) == (name == "out.pdf")
    with pytest.raises(BenchError, match=r"ends in \.html"):
        bench.load(run.path).report(output)
    assert not output.exists()


def test_a_profile_alone_gives_every_figure_of_the_data(tmp_path):
    names, bins = (HOSTILE, "a\x00\x1bb"), Histogram(edges=(0, 1, 2), counts=(3, 4))
    plain = profile(
        "wide",
        "sum",
        columns=tuple(
            ColumnProfile(name=f"c{i}", kind="number", missing=i, features=1, treatment="")
            for i in range(150)
        ),
        correlations=Correlations(names=names, matrix=((1, None), (None, None))),
        pairs=Pairs(names=names, histograms=(bins, bins), counts=(((1, 2), (0, 4)),)),
        periods=(
            Period(unit="month", column="d", starts=("2020-01-01", "2020-02-01"), means=(1, 2)),
        ),
    )
    target = msgspec.structs.replace(plain.target, name=HOSTILE)
    write_profile(msgspec.structs.replace(plain, target=target), tmp_path / "data.html")
    figures = plotted((tmp_path / "data.html").read_text())
    assert "sample" not in (tmp_path / "data.html").read_text()
    write_profile(msgspec.structs.replace(plain, n_rows=10**6), tmp_path / "large.html")
    assert "a sample: 50,000 of 1,000,000 rows" in (tmp_path / "large.html").read_text()
    assert len(figures) == 5
    assert {HOSTILE, r"a\x00\x1bb"} <= set(figures["wide: correlations"])
    assert "c149" in figures["wide: missing values"] and "c1" not in figures["wide: missing values"]
