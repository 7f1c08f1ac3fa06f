import pytest
from support.runs import case, simulate

from bench.analysis.summary import results_of
from bench.output.precision import precision_conclusions


def concluded(*entries):
    return [c.text for c in precision_conclusions(results_of(simulate(entries, noise=0)))]


def test_the_best_in_each_precision_are_compared_in_time_and_error():
    (text,) = concluded(
        (case("torch"), {"train_s": 9.0, "rmse": 100.0}),
        (case("jax"), {"train_s": 4.0, "rmse": 100.0}),
        (case("torch", precision="bf16"), {"train_s": 2.0, "rmse": 103.0}),
        (case("jax", precision="bf16"), {"train_s": 3.0, "rmse": 100.0}),
    )
    assert text.startswith("In bf16, torch's tuned loop trains at 2.0× the speed")
    assert "jax's tuned loop. Its RMSE is 3.0% higher" in text


@pytest.mark.parametrize(("train_s", "words"), [(2.0, "is slower"), (1.01, "within 5%")])
def test_no_gain_is_not_called_one(train_s, words):
    (text,) = concluded((case(), {"train_s": 1.0}), (case(precision="bf16"), {"train_s": train_s}))
    assert words in text


def test_unlike_cases_are_not_compared():
    assert not concluded((case(), {}), (case(precision="tf32", device="cuda:0"), {}))
    assert not concluded((case(), {}), (case(precision="bf16"), {"status": "unavailable"}))
