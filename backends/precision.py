"""The precision that this worker is to train in, and the proof that it does."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from backends.protocol import Array, Unsupported

PRECISION = os.environ.get("BENCH_PRECISION", "float32")


def of_products(multiply: Callable[[Array, Array], Any]) -> str:
    """TF32 is no type but a way to multiply, so it shows only in what a product rounds away."""
    size = 512  # libraries keep small matrices off the tensor cores
    nearly_ones = np.full((size, size), 1 + 2**-14, np.float32)
    product = np.asarray(multiply(nearly_ones, np.eye(size, dtype=np.float32)))
    return "tf32" if (product == 1).all() else "float32"


def prove_precision(regressor: object) -> None:
    """A regressor that does not tell its precision is taken to compute in float32."""
    if PRECISION == "float32":
        return
    if (found := getattr(regressor, "precision", lambda: "float32")()) != PRECISION:
        raise Unsupported(f"it computes in {found}, though {PRECISION} was asked for")
