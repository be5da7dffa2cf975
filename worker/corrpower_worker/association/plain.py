"""The shortest way to a new test: one function of two samples."""

import math
from abc import abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from corrpower_schema.spec.declarations import Level
from corrpower_schema.spec.fields import shown
from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.association.kinds import AssociationTest, Findings, PermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence, KnownPValues
from corrpower_worker.permutation.statistic import Statistic


class Outcome(NamedTuple):
    statistic: float
    pvalue: float


def read_number(value: Any, what: str) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(f"must return {what}, but returned {shown(value)}")
    return float(value)


def read_outcome(result: Any) -> Outcome:
    """Where there is no statistic, the p-value stands in for it."""
    p = read_number(getattr(result, "pvalue", result), "a p-value, or something with .pvalue")
    if p < 0 or p > 1:
        raise ValueError(
            f"returned {p:g}, which is no p-value; a function that gives a statistic needs "
            "`permute: True`"
        )
    statistic = getattr(result, "statistic", None)
    usable = isinstance(statistic, Real) and math.isfinite(statistic) and not math.isnan(p)
    return Outcome(float(result.statistic) if usable else p, p)


class PlainTest(AssociationTest):
    @abstractmethod
    def test(self, x: Floats, y: Floats) -> Any:
        """The p-value, or something with `.pvalue` and perhaps `.statistic`; NaN if undefined.

        Both samples come as they were drawn, and may be changed.
        """

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        outcomes = []
        for x, y in zip(batch.x.values.copy(), batch.y.values.copy(), strict=True):
            batch.source.checkpoint()
            result = self.test(x, y)
            try:
                outcomes.append(read_outcome(result))
            except ValueError as error:
                raise ValueError(f"the test {self.name} {error}") from None
        return KnownPValues(*np.array(outcomes).T)

    def seconds(self, n: int, level: Level) -> float:
        return 1e-4 + (2e-9 * n * n if self.quadratic else 2e-8 * n)


class PlainPermutationTest(PermutationTest):
    @abstractmethod
    def measure(self, x: Floats, y: Floats) -> float:
        """The statistic; large values speak against independence.

        Both samples come standardized, so unit and origin cannot matter, and x comes sorted.
        """

    def statistic(self, batch: Batch) -> Statistic:
        return _Plain(batch, self.measure)

    def permutation_seconds(self, n: int) -> float:
        return 5e-6 + (2e-9 * n * n if self.quadratic else 2e-8 * n)


class _Plain(Statistic):
    def __init__(self, batch: Batch, measure: Callable[[Floats, Floats], float]) -> None:
        super().__init__(batch)
        self._measure = measure
        rounding = 1e-12 + 16 * (batch.x.rounding + batch.y.rounding)
        self.tolerance = rounding * np.fmax(1, np.abs(self.observed))

    def values(self, rows: Ints, orders: Positions) -> Floats:
        x, y = self.batch.x.standardized, self.batch.y.standardized
        result = np.empty(orders.shape[:2])
        for r, row in enumerate(rows):
            own = x[row]
            own.flags.writeable = False
            result[r] = [self._measure(own, permuted) for permuted in y[row][orders[r]]]
        return result

    def reaches(self, rows: Ints, orders: Positions) -> Bools:
        # A permutation without a value counts against rejection.
        return ~(self.values(rows, orders) < self.threshold[rows, None])
