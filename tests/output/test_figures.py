import msgspec
import numpy as np
import pandas as pd
import pytest
from support.pages import drawn, figure, words
from support.runs import case, gpu_run, simulate
from support.tables import from_frame

from bench.output.figures import canvas, data
from bench.output.figures.names import distinct
from bench.output.report import report
from bench.preparing.profile import profile

COLORS = [look.color for look in canvas.looks(["keras", "torch"]).values()]
TIMES = {"keras": (0.1, 3.5), "torch": (0.2, 0.5)}  # tuned and stock


def bars(run):
    """From the top: each bar's length, and whether it is hatched."""
    axes = drawn(report(run).overview[0].figures[-1])
    return [(round(bar.get_width(), 3), bool(bar.get_hatch())) for bar in axes.patches]


def estimates(**fields):
    return [
        (case(backend, **fields), {"train_s": tuned, "stock_train_s": stock})
        for backend, (tuned, stock) in TIMES.items()
    ]


def test_the_stock_estimate_stands_marked_beside_each_tuned_bar():
    run = simulate(estimates(), noise=0)
    assert bars(run) == [(0.5, True), (0.2, False), (3.5, True), (0.1, False)]
    said = " | ".join(words(figure(run, ": training time").image("svg")))
    assert "~3.5 s | stock | 100 ms | tuned" in said and "estimated from a few epochs" in said


def test_a_measured_stock_loop_takes_the_place_of_the_estimate():
    measured = [(case(b, loop="stock"), {"train_s": 2 * stock}) for b, (_, stock) in TIMES.items()]
    run = simulate(estimates() + measured, noise=0)
    assert bars(run) == [(1.0, False), (0.2, False), (7.0, False), (0.1, False)]


def test_a_sweeps_overview_shows_the_stock_loop_too():
    run = simulate(estimates(batch_size=16) + estimates(batch_size=64), noise=0)
    assert (3.5, True) in bars(run)


def test_no_two_loops_or_devices_share_a_marker():
    lines = drawn(figure(gpu_run(), "error against training time")).lines
    points = [line for line in lines if len(line.get_xdata()) == 1 and line.get_color() in COLORS]
    looks = {(p.get_color(), p.get_marker(), p.get_fillstyle(), p.get_ms()) for p in points}
    assert len(points) == len(looks) == 12


def test_history_marks_this_run_and_gives_no_two_lines_one_look():
    entries = [(case(batch_size=size), {}) for size in (1, 2, 4, 8, 16, 32)]
    runs = [simulate(entries, rng=n, created=f"2026-01-01T0{n}:00:00+00:00") for n in range(4)]
    plots = [drawn(f) for f in report(runs[1], runs).figures if "history" in f.title]
    assert [len({line.get_linestyle() for line in axes.lines[:-1]}) for axes in plots] == [4, 2]
    assert list(plots[0].lines[-1].get_xdata()) == [1, 1]
    assert plots[0].get_legend().texts[-1].get_text().strip() == "this run"
    assert plots[0].get_xticklabels()[1].get_text() == "01:00"


def test_the_predictions_caption_passes_no_verdict():
    caption = figure(simulate([(case(), {})]), "predicted against true").caption
    assert "diagonal" in caption and "perfect" not in caption


@pytest.mark.parametrize("stored_by_an_older_release", [False, True])
def test_a_pair_plot_gives_the_ranges_of_the_values(stored_by_an_older_release):
    random = np.random.RandomState(0)
    columns = {
        "year": np.tile([2021, 2022, 2023, 2024], 25),
        "latitude": random.permutation(np.linspace(47.512, 47.559, 100)),
        "price": random.permutation(np.linspace(1, 20_000, 100).round()),
    }
    found = profile(from_frame(pd.DataFrame(columns)))
    if stored_by_an_older_release:
        fields = msgspec.to_builtins(found)
        for histogram in fields["pairs"]["histograms"]:
            del histogram["span"]
        found = msgspec.convert(fields, type(found))
    said = words(next(f for f in data.figures(found) if "pairs" in f.title).image("svg"))
    price = "1 to about 20,000" if stored_by_an_older_release else "1 to 20,000"
    assert {"2021 to 2024", "47.5120 to 47.5590", price} <= set(said)


def test_long_names_keep_what_tells_them_apart():
    names = [f"account_balance_{month}_rolling_average" for month in ("january", "june", "may")]
    for name, month in zip(distinct(names, 18), ("january", "june", "may"), strict=True):
        assert month in name and len(name) <= 18
    twice = [f"{'a' * 20}{x}{'b' * 30}{y}{'c' * 20}" for x in "12" for y in "12"]
    assert len(set(distinct(twice, 18))) == 4
    assert distinct(["torch", "keras", "torch"], 18) == ["torch", "keras", "torch"]


def test_every_figure_of_the_data_tells_long_names_apart():
    random = np.random.RandomState(0)
    frame = pd.DataFrame({f"account_balance_{n}_rolling_average": random.rand(50) for n in "xyz"})
    frame.iloc[0] = np.nan
    for plot in [*data.figures(profile(from_frame(frame.assign(price=random.rand(50)))))][1:]:
        assert len({word for word in words(plot.image("svg")) if "…" in word}) == 3, plot.title
