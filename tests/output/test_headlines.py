import re

import pytest
from support.runs import case, default_run, simulate

from bench.output.comparison import comparison
from bench.output.formats import render
from bench.output.report import report

TIMES = {"keras": (7.0, 0.2), "torch": (1.0, 0.4)}  # stock, tuned
SAMPLED = [(case(name), {"stock_train_s": s, "train_s": t}) for name, (s, t) in TIMES.items()]
STOCK = [(case(name, loop="stock"), {"train_s": s}) for name, (s, _) in TIMES.items()]
TUNED = [(case(name), {"train_s": t}) for name, (_, t) in TIMES.items()]


def answers(entries, **options):
    return comparison(simulate(entries, noise=0, **options)).data["answers"]


@pytest.mark.parametrize("entries", [SAMPLED, STOCK + TUNED])
def test_the_output_ends_with_the_fastest_in_each_loop_and_whether_errors_differ(entries):
    expected = [
        "As usually written (stock loops), torch is fastest; "
        "keras takes 7.0× as long as the fastest.",
        "When tuned (2.5× to 35× the stock speed), keras is fastest; "
        "torch takes 2.0× as long as the fastest.",
        "The backends' errors do not clearly differ.",
    ]
    run = simulate(entries, noise=0)
    assert " ".join(render(comparison(run), "table").split()).endswith(" ".join(expected))
    assert [headline.answer for headline in report(run).headlines] == expected


def test_a_sampled_time_is_marked_and_makes_no_row():
    document = comparison(simulate(SAMPLED, noise=0))
    assert [(row.loop, row.stock_train_s) for row in document.data["rows"]] == [
        ("tuned", 7.0),
        ("tuned", 1.0),
    ]
    text = render(document, "table")
    assert re.search(r"keras .* ~7\.0 s +200 ms", text)
    assert "marks it as an estimate" in " ".join(text.split())
    winners = {c.topic: c.winner for c in document.data["conclusions"]}
    assert (winners["stock"], winners["speed"]) == ("torch", "keras")


def test_one_loop_does_not_speak_for_the_other():
    assert answers(TUNED)[0].startswith("Training as usually written was not compared")
    assert answers(STOCK)[1].startswith("Tuned loops, which may rank otherwise, were not")
    assert "~" not in render(comparison(simulate(TUNED)), "table")


def test_one_seed_names_no_winner():
    assert all("ne seed cannot show" in answer for answer in answers(SAMPLED, seeds=1))


def test_winners_are_counted_over_models():
    times = {"a": (1, 2), "b": (1, 2), "c": (2, 1), "d": (1, 1)}
    entries = [
        (case(backend, model), {"train_s": time})
        for model, pair in times.items()
        for backend, time in zip(("keras", "torch"), pair, strict=True)
    ]
    assert answers(entries)[1] == (
        "When tuned, keras is fastest in 2 of 4 comparisons and torch in 1, "
        "with 1 too close to call."
    )


def test_errors_that_differ_are_named_with_their_dataset():
    entries = [(case("keras"), {}), (case("torch"), {"rmse": 150.0})]
    assert answers(entries)[2] == "The backends' errors differ on bike."


def test_a_report_also_says_whether_a_network_is_worth_it():
    worth = report(default_run(noise=0)).headlines[3]
    assert worth.answer.startswith("No network clearly beats the best baseline on bike, spend and")
