"""The shortest way to a new test: one function of two samples."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.association.kinds import PermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.permutation.statistic import Statistic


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
