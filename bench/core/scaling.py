"""How a case's numbers are scaled."""

from dataclasses import dataclass
from typing import Literal

FeatureScaling = Literal["standard", "robust", "none"]
TargetScaling = Literal["standard", "minmax", "none"]


@dataclass(frozen=True, kw_only=True)
class Scaling:
    """How numbers are scaled before training, always from training rows alone.

    "robust" clips wild values first, so that they decide neither the mean nor the deviation.
    """

    features: FeatureScaling = "standard"
    target: TargetScaling = "standard"
