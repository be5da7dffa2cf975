"""What a test makes of a batch: statistics, and p-values or just decisions."""

from abc import ABC, abstractmethod

import numpy as np

from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Bools, Floats

_ROUNDING = 1e-12
"""In a small tied sample p can be exactly alpha, and its last bit must not decide."""


class Evidence(ABC):
    statistics: Floats
    """NaN where the test is undefined."""
    resamples = False
    """Whether decisions cost permutations, and may spend the resampling risk."""
    df: int | None = None
    """Of the t test that gives every p-value, if one does."""

    @abstractmethod
    def pvalues(self) -> Floats: ...

    def defined(self) -> Bools:
        """A subclass may know this more cheaply than its statistics."""
        return ~np.isnan(self.statistics)

    def interval(self, alpha: float) -> tuple[Floats, Floats] | None:
        """The limits at the level 1 - alpha, if the test has an interval; NaN where it fails."""
        return None

    def signed(self) -> Floats:
        """Of a test with a direction: values whose sign is the one that it found."""
        return self.statistics

    def rejects(self, level: Level, among: Bools) -> Bools:
        """Which of the replicates `among` have p <= alpha. A subclass may not need p for that."""
        return among & (self.pvalues() <= float(level.alpha) * (1 + _ROUNDING))


class KnownPValues(Evidence):
    def __init__(self, statistics: Floats, pvalues: Floats, signed: Floats | None = None) -> None:
        self.statistics, self._pvalues = statistics, pvalues
        self._signed = statistics if signed is None else signed

    def signed(self) -> Floats:
        return self._signed

    def pvalues(self) -> Floats:
        return self._pvalues
