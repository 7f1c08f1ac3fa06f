"""The quickstart's loop: one call of a jitted step for each batch."""

from typing import Any

import jax


def epoch_of(step: Any, batch_size: int) -> Any:
    """`step(state, x, y)` gives the next state, and so does the epoch that is returned."""
    jitted = jax.jit(step)

    def epoch(state: Any, x: Any, y: Any, order: Any) -> Any:
        for start in range(0, len(order), batch_size):
            rows = order[start : start + batch_size]
            state = jitted(state, x[rows], y[rows])
        return state

    return epoch
