"""The largest deviation that passes, for each precision."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tolerance:
    reference: float  # from the float64 reference
    stock: float  # of a loop from the stock loop, where both round
    dropout: float  # in the scaling of kept units


TOLERANCES = {
    "float32": Tolerance(reference=1e-5, stock=1e-4, dropout=1e-4),
    "tf32": Tolerance(reference=3e-2, stock=3e-2, dropout=5e-3),
    "bf16": Tolerance(reference=1e-1, stock=1e-1, dropout=2e-2),
}
