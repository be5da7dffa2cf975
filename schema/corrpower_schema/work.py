"""What a worker is asked to compute, and what it gives back."""

from dataclasses import dataclass
from typing import Any

HISTOGRAM_BINS = 100


@dataclass(frozen=True)
class Measure:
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
    measures: list[Measure]


@dataclass(frozen=True)
class Counts:
    """The outcome of one test at one alpha over the replicates of one chunk."""

    test: str
    alpha: float
    rejections: int
    undefined: int
    decisions: bytes
    """One bit a replicate, first replicate in the lowest bit."""
    histogram: bytes | None = None
    """Little-endian 32-bit counts in equal bins over the coefficient's range, if it has one."""
    positive: int | None = None
    total: float | None = None
    total_squares: float | None = None
