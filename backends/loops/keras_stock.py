"""Trains a compiled Keras model as the quickstart does, on any back end. Nothing is given up."""

from typing import Any


def train(
    model: Any, x: Any, y: Any, *, epochs: int, batch_size: int, **options: Any
) -> list[dict[str, float]]:
    """Returns each epoch's loss and metrics. `options` are those of `fit`."""
    history = model.fit(x, y, batch_size=batch_size, epochs=epochs, verbose=0, **options).history
    return [dict(zip(history, logs, strict=True)) for logs in zip(*history.values(), strict=True)]
