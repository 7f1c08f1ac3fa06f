"""How a case's numbers are scaled."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Scaling:
    """How numbers are scaled before training, always from training rows alone."""

    features: Literal["standard", "none"] = "standard"
    target: Literal["standard", "minmax", "none"] = "standard"
