"""Trains a compiled Keras model as the quickstart does, with `fit`, on any back end."""

from typing import Any


def train(model: Any, x: Any, y: Any = None, **options: Any) -> list[dict[str, Any]]:
    """Returns each epoch's loss and metrics. `options` are those of `fit`."""
    history = model.fit(x, y, **{"verbose": 0} | options)
    whole = {name: v for name, v in history.history.items() if len(v) == len(history.epoch)}
    return [dict(zip(whole, logs, strict=True)) for logs in zip(*whole.values(), strict=True)]
