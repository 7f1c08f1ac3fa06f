"""One thing that a dataset's results show, and what it is said of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bench.analysis.summary import Result
from bench.core.labels import listing


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    dataset: str
    subject: str  # the model, its loop and whatever else was held
    topic: Literal["speed", "stock", "sweep", "accuracy", "baselines", "leaders", "advice"]
    text: str
    # None where the seeds show none. For `speed`, `stock` and `accuracy` a backend, else a model.
    winner: str | None = None


def loops_of(results: Sequence[Result]) -> str:
    loops = dict.fromkeys(result.row.loop for result in results if result.ok and result.is_network)
    return f"{listing(loops)} loop{'s' * (len(loops) > 1)}" if loops else ""


def subject_of(results: Sequence[Result]) -> str:
    """A model with all its loops: "wide, stock and tuned loops"."""
    return ", ".join(filter(None, [results[0].row.model, loops_of(results)]))
