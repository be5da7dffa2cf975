"""What a worker is asked to compute, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from corrpower_schema.truth import Truth


@dataclass(frozen=True)
class Assignment:
    """One test, to be decided at some alphas."""

    key: str
    test: dict[str, Any]
    alphas: list[float]


@dataclass(frozen=True)
class Work:
    """Replicates `start` up to `stop` of one cell."""

    seed: int
    resampling_risk: float | None
    scenario: dict[str, Any]
    n: int
    start: int
    stop: int
    assignments: list[Assignment]
    truths: Mapping[str, Truth]
    """By the tests' keys."""
    code: Mapping[str, str] = field(default_factory=dict)
    """The digests of the plug-ins that the study was made with."""
    adjusts: bool = False
    """Whether tests whose size is not exact are to give their p-values in full."""


@dataclass(frozen=True)
class Tally:
    """What one test at one alpha did over the replicates of one chunk."""

    test: str
    alpha: float
    decisions: bytes
    """One bit a replicate, the first in the lowest: whether it rejected, without a wrong sign."""
    sums: dict[str, float]
    histograms: dict[str, list[int]]
