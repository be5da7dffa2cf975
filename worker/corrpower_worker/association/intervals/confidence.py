"""What every interval method gives, and the tests of other nulls that follow from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Bools, Floats
from corrpower_worker.data.evidence import Evidence


class Confidence(ABC):
    """For each replicate, the confidence that the coefficient lies below any value."""

    @abstractmethod
    def limit(self, share: float) -> Floats:
        """The value with that much confidence below it; NaN where the method fails."""

    @abstractmethod
    def tails(self, value: float) -> tuple[Floats, Floats]:
        """The confidence at or below `value`, and at or above it."""


@dataclass
class IntervalEvidence(Evidence):
    """Adds an interval to a test's evidence. It decides only `against` and `within`."""

    plain: Evidence
    confidence: Confidence
    alternative: str
    against: float | None
    within: float | None

    def __post_init__(self) -> None:
        self._decides = self.against is not None or self.within is not None
        self.statistics = self.plain.statistics
        self.df = None if self._decides else self.plain.df

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        tail = alpha / 2 if self.alternative == "two_sided" else alpha
        low, high = self.confidence.limit(tail), self.confidence.limit(1 - tail)
        low = np.full_like(low, -1) if self.alternative == "less" else low
        high = np.full_like(high, 1) if self.alternative == "greater" else high
        undefined = np.isnan(self.statistics + low + high)
        return np.where(undefined, np.nan, low), np.where(undefined, np.nan, high)

    def signed(self) -> Floats:
        return self.statistics - (self.against or 0)

    def pvalues(self) -> Floats:
        """The smallest alpha at which the interval rejects."""
        if self.within is not None:
            found = np.maximum(
                self.confidence.tails(-self.within)[0], self.confidence.tails(self.within)[1]
            )
        elif self.against is not None:
            below, above = self.confidence.tails(self.against)
            both = np.minimum(1, 2 * np.minimum(below, above))
            found = {"greater": below, "less": above}.get(self.alternative, both)
        else:
            return self.plain.pvalues()
        return np.where(np.isnan(self.statistics), np.nan, found)

    def rejects(self, level: Level, among: Bools) -> Bools:
        return super().rejects(level, among) if self._decides else self.plain.rejects(level, among)
