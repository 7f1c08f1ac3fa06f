"""Models against each other: on one dataset, in time to a target, and over all datasets."""

import pytest
from support.runs import case, simulate

from backends.models import Estimator, Network
from bench.analysis.accuracy import unbeaten
from bench.analysis.overall import ranking
from bench.analysis.summary import results_of
from bench.findings.run import findings_of
from bench.output.comparison import comparison
from bench.output.conclusions import conclusions
from bench.output.formats import render
from bench.output.report import report

STOPPING = Network(hidden=(4,), epochs=50, early_stopping=5)
HELD_BACK = {"n_train": 467, "n_validation": 117}


def estimator(model, dataset="bike", **fields):
    definition = Estimator(code=f"{model}.Regressor", **fields)
    return case("sklearn", model, dataset, definition=definition, loop="stock")


def tables(errors, times=(), **options):
    """A run from each model's RMSE by dataset; None is a failure."""
    entries = []
    for model, by_dataset in errors.items():
        for place, rmse in enumerate(by_dataset):
            item = case(dataset=f"d{place}") if model == "net" else estimator(model, f"d{place}")
            figures = {"rmse": rmse, "train_s": dict(times).get(model, 1.0)}
            entries.append((item, {"status": "failed"} if rmse is None else figures))
    return simulate(entries, **{"noise": 0} | options)


def text(run):
    return " ".join(render(comparison(run, details=True), "table").split())


def test_the_overall_figures():
    errors = {"net": (10, 400), "a": (10, 100), "b": (40, 50), "broken": (1, None)}
    run = tables(errors, {"a": 2.0})
    names = ("model", "backend", "mean_rank", "rmse_over_best", "wins", "train_s")
    assert [tuple(map(e.get, names)) for e in comparison(run).plain_data()["overall"]] == [
        ("a", "sklearn", 1.75, pytest.approx(2**0.5), 1, 4),
        ("b", "sklearn", 2, pytest.approx(2), 1, 2),
        ("net", "torch", 2.25, pytest.approx(8**0.5), 1, 2),
    ]
    assert "Not ranked, for lack of a result on every dataset: broken." in text(run)
    assert "a and b also fitted rows that other models held back for validation." in text(run)


def test_a_model_is_ranked_once_and_at_the_cost_of_its_fastest_backend():
    entries = [
        (case(backend, dataset=dataset), {"rmse": 50.0, "train_s": seconds})
        for dataset in "xy"
        for backend, seconds in (("keras", 3.0), ("torch", 1.0))
    ]
    entries += [(estimator("a", dataset), {}) for dataset in "xy"]
    net, other = ranking(results_of(simulate(entries, noise=0))).entrants
    assert (net.standing.backend, net.standing.train_s, other.standing.mean_rank) == ("torch", 2, 2)


@pytest.mark.parametrize(
    ("errors", "times", "sentence"),
    [
        (
            {"net": 120, "a": 100, "b": 110},
            {},
            "use a: its RMSE is on average 9.1% lower than that of the next best, b, and it trains "
            "in 5.00 s in all, against 5.00 s. Another model clearly beats every network on d0,",
        ),
        (
            {"net": 80, "a": 100},
            {"net": 4.0},
            "use net: its RMSE is on average 20% lower than that of the next best, a, and it "
            "trains in 20.0 s in all, against 5.00 s (a fitted more rows). A network clearly beats",
        ),
        (
            {"net": 100, "a": 100.5},
            {"net": 4.0},
            "use a: its RMSE is on average 0.5% higher than that of the best, net (no clear gap), "
            "and it trains in 5.00 s in all, against 20.0 s (a fitted more rows). No network",
        ),
    ],
)
def test_the_output_starts_with_the_model_to_use(errors, times, sentence):
    run = tables({model: [rmse] * 5 for model, rmse in errors.items()}, times)
    assert text(run).startswith(f"On these 5 datasets, {sentence}")
    assert text(run).startswith(report(run).headlines["Which model should you use?"])


def test_noise_does_not_get_a_quick_and_far_worse_model_advised():
    run = tables({"a": (100, 100), "b": (130, 130)}, {"b": 1e-6}, noise=0.1, seeds=2)
    assert ranking(results_of(run)).choice.model == "a"


def test_one_seed_gives_no_advice():
    assert "one seed cannot show" in text(tables({"a": (1, 1), "b": (9, 9)}, seeds=1))


@pytest.mark.parametrize(
    ("rival", "sentence"),
    [
        ((150, 160, 140, 150, 155), "On other datasets like these, a beats b."),
        ((900, 100, 95, 105, 100), "On other datasets like these, a cannot be told from b."),
        ((150, 160, 140, 150), "Cannot tell which model would lead on other datasets"),
    ],
)
def test_a_claim_about_other_datasets_needs_enough_that_agree(rival, sentence):
    assert sentence in text(tables({"a": [100] * len(rival), "b": rival}))


def test_equal_models_are_rarely_told_apart_across_datasets():
    errors = {model: [100] * 5 for model in "abcd"}
    found = [ranking(results_of(tables(errors, noise=0.1, rng=rng))) for rng in range(60)]
    assert sum(any(r.elsewhere(e) == "better" for e in r.rivals[1:]) for r in found) <= 3


def test_two_leading_baselines_are_compared_and_their_rows_named():
    entries = [
        (estimator("a"), {"rmse": 80.0} | HELD_BACK),
        (estimator("b"), {"rmse": 100.0}),
        (estimator("strong", neural=True), {"rmse": 120.0}),
    ]
    network, best = conclusions(findings_of(simulate(entries, noise=0)).datasets["bike"])
    assert network.text.startswith("On sklearn it loses to a")
    assert (best.topic, best.winner, best.subject) == ("leaders", "a", "a")
    assert "beats b in RMSE (20% lower)" in best.text
    assert best.text.endswith("It fitted 467 rows, and b 584.")


def test_backends_that_stop_at_different_epochs_are_compared_by_the_times_shown():
    def stopped(epochs, train_s):
        return {"epochs_trained": epochs, "best_epoch": epochs - 5, "train_s": train_s}

    entries = [
        (case("keras", definition=STOPPING), stopped(40, 2.0)),
        (case("torch", definition=STOPPING), stopped(10, 1.0)),
    ]
    run = simulate(entries, noise=0)
    assert [result.row.relative_time for result in results_of(run)] == [2, 1]
    assert "torch is fastest; keras takes 2.0× as long." in text(run)
    assert "ran out of epochs" not in text(run)
    assert "that it was asked for" not in text(run)


def test_stopping_that_did_not_happen_is_said():
    entries = [
        (case(definition=STOPPING), {"epochs_trained": 50, "best_epoch": 46}),
        (estimator("forest", early_stopping=5), {}),
    ]
    said = text(simulate(entries))
    assert "net ran out of epochs before patience in 5 of 5 trials" in said
    assert "No early stopping for forest" in said


def test_the_target_is_set_on_each_split_and_most_seeds_must_reach_it():
    def reaching(errors, train_s):
        return lambda seed: HELD_BACK | {"validation_error": errors[seed], "train_s": train_s}

    entries = [
        (estimator("best"), reaching((1.0, 2.0, 3.0), 9.0)),
        (estimator("near"), reaching((1.04, 2.09, 3.2), 2.0)),
        (estimator("far"), reaching((1.06, 2.11, 3.0), 1.0)),
        (estimator("unvalidated"), {}),
    ]
    rows = [result.row for result in results_of(simulate(entries, seeds=3, noise=0))]
    assert [(row.time_to_target_s, row.reached_target) for row in rows] == [
        (9, 3),
        (2, 2),
        (None, 1),
        (None, None),
    ]


def test_rows_per_second_are_printed_for_no_estimator():
    _, main = comparison(simulate([(case(), {}), (estimator("a"), {})], noise=0)).sections
    assert [row[main.headers.index("rows/s")] for row in main.rows] == ["4.67k", "–"]


def test_the_unbeaten_points():
    assert unbeaten([(3, 1), (1, 5), (2, 5), (4, 2), (1, 6)]) == [(1, 5), (3, 1)]


def test_no_model_is_advised_for_beating_only_the_mean():
    entries = [
        entry
        for name in ("a", "b")
        for entry in (
            (case(model=f"net-{name}", dataset=name), {"rmse": 10.0}),
            *((case("sklearn", model, name), {}) for model in ("linear", "mean")),
        )
    ]
    assert "use linear" not in text(simulate(entries))
