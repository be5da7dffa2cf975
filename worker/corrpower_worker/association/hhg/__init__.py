"""The test of Heller, Heller and Gorfine.

For each ordered pair of points i and j, the other n - 2 points are cross-classified by whether
they are as near to i as j is, in x and in y. The statistic sums O ln(O / E) over all those tables.
Margins do not change under permutation, so kernels sum O ln O alone, in fixed point.
"""

import numpy as np

from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.association.base import PermutationTest
from corrpower_worker.association.hhg.certificate import critical_score
from corrpower_worker.association.hhg.distinct import MAX_N, DistinctDistances
from corrpower_worker.association.hhg.general import AnyDistances
from corrpower_worker.association.hhg.scores import entropy_table
from corrpower_worker.batch import Batch
from corrpower_worker.permutation.statistic import Statistic


class Hhg(PermutationTest):
    """The test of Heller, Heller and Gorfine, with likelihood-ratio scores."""

    name = "hhg"
    quadratic = True

    @property
    def min_n(self) -> int:
        return 4

    def statistic(self, batch: Batch) -> Statistic:
        return _ScoreSum(batch)

    def permutation_seconds(self, n: int) -> float:
        return 1e-7 + n * n * (1e-9 if n <= MAX_N else 2.5e-9 + 1e-12 * n)


class _ScoreSum(Statistic):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        n, x, y = batch.n, batch.x.sorted, batch.y.sorted
        self._fast = np.zeros(batch.size, np.bool_)
        self._untied = np.zeros(batch.size, np.bool_)
        if n <= MAX_N:
            self._distinct = DistinctDistances(x, y)
            self._untied = self._fast = self._distinct.untied
        if not self._fast.all():
            self._general = AnyDistances(x, y, np.flatnonzero(~self._fast))
            self._untied = self._fast | self._general.untied
        self.tolerance = 4.0 * n * n / entropy_table(n)[1]

    def values(self, rows: Ints, orders: Positions) -> Floats:
        fast = self._fast[rows]
        if fast.all():
            return self._distinct.values(rows, orders)
        values = np.empty(orders.shape[:2])
        values[~fast] = self._general.values(rows[~fast], orders[~fast])
        if fast.any():
            values[fast] = self._distinct.values(rows[fast], orders[fast])
        return values

    def certified(self, risk: float, permutations: int, allowed: int) -> Bools:
        n = self.batch.n
        mean_score: Floats = self.threshold / (n * (n - 1))
        # A table scores about a half under independence, and nothing near that can be certified.
        hopeful: Bools = self._untied & (mean_score > 1)
        if not hopeful.any():
            return hopeful
        critical = critical_score(n, risk, permutations, allowed, self.batch.source.checkpoint)
        return hopeful & (mean_score > critical)
