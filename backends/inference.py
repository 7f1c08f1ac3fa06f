"""What a prediction costs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from backends import clock
from backends.inputs import count_rows, rows_of
from backends.protocol import Regressor

BATCH_ROWS = 256

Calls = dict[str, Callable[[], object]]  # by name: the usual call first, and the native one last


def _calls(regressor: Regressor, x: Any) -> Calls:
    offered: Calls = getattr(regressor, "prediction_calls", lambda x: {})(x)
    return offered or {"predict": partial(regressor.predict, x)}


def time_predictions(
    regressor: Regressor,
    x: Any,
    new_clock: Callable[[], clock.Clock],
    *,
    thorough: bool,
    shares_core: bool,
) -> tuple[dict[str, float], tuple[str, ...]]:
    """The metrics, and the names of the usual and the native call.

    The usual call and the 99th percentile take many times as long, so they need `thorough`.
    """

    def typical_s(call: Callable[[], object]) -> float:
        call()  # rows of a new shape may be compiled for
        return clock.typical_s(call, new_clock, shared=shares_core)

    *_, batch = _calls(regressor, rows_of(x, np.arange(BATCH_ROWS) % count_rows(x))).values()
    metrics = {"predict_s": typical_s(batch), "predict_rows": float(BATCH_ROWS)}
    calls = _calls(regressor, rows_of(x, slice(1)))
    usual, native = next(iter(calls)), next(reversed(calls))
    metrics["predict_latency_s"] = latency_s = typical_s(calls[native])
    if usual == native or thorough:
        usual_s = latency_s if usual == native else typical_s(calls[usual])
        metrics["predict_usual_latency_s"] = usual_s
    if thorough and (tail_s := clock.tail_s(calls[native], latency_s)):
        metrics["predict_latency_p99_s"] = tail_s
    return metrics, (usual, native)
