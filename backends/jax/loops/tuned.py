"""An epoch as one program, on data that stay on the device."""

from typing import Any

import jax


def epoch_of(step: Any, batch_size: int) -> Any:
    """`step(state, x, y)` gives the next state, and so does the epoch that is returned."""

    def epoch(state: Any, x: Any, y: Any, order: Any) -> Any:
        def on_rows(state: Any, rows: Any) -> Any:
            return step(state, x[rows], y[rows]), None

        if whole := len(order) // batch_size * batch_size:
            state, _ = jax.lax.scan(on_rows, state, order[:whole].reshape(-1, batch_size))
        return on_rows(state, order[whole:])[0] if whole < len(order) else state

    return jax.jit(epoch, donate_argnums=0)
