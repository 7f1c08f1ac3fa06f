"""What the tables' words mean, for a reader who has seen no documentation."""

from collections.abc import Iterator, Sequence

from bench.analysis.summary import Result
from bench.analysis.target import TARGET_MARGIN

LOOPS = {
    "stock": "the training loop as usually written, such as model.fit or a DataLoader loop.",
    "tuned": "the same training, in a loop that this tool has written for speed.",
    "compiled": "the tuned loop, under the framework's optional compiler.",
}
_KERAS = {"keras": "TensorFlow", "keras-jax": "JAX", "keras-torch": "PyTorch"}


def terms(results: Sequence[Result]) -> Iterator[tuple[str, str]]:
    """Nothing for a run whose models all train themselves."""
    networks = [result for result in results if result.is_network]
    for loop, meaning in LOOPS.items():
        if any(result.row.loop == loop for result in networks):
            yield f"{loop} loop", meaning
        elif loop == "stock" and any(result.row.stock_train_s for result in networks):
            yield "stock loop", f"{meaning} Its times, marked ~, are estimated from a few epochs."
    for backend, framework in _KERAS.items():
        if any(backend in result.case.picked_by("backend") for result in networks):
            yield backend, f"Keras on {framework}."


def table_legend(results: Sequence[Result]) -> Iterator[str]:
    yield (
        "Errors: mean ± standard deviation over seeds, in the target's units. Training: median ± "
        "half the interquartile range. Set-up: building, tracing and compiling, for the first "
        "model and for the next. Wait: every set-up and training together."
    )
    if any(result.stops_early for result in results):
        yield (
            "Epochs: a booster's rounds. To target: training time until the validation RMSE is "
            f"within {TARGET_MARGIN:.0%} of the lowest that any model reached on that split, and "
            "in how many seeds it got there."
        )


def legend(results: Sequence[Result]) -> Iterator[str]:
    yield from table_legend(results)
    yield from (f"{term}: {meaning}" for term, meaning in terms(results))
