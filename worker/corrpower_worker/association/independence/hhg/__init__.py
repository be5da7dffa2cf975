"""The test of Heller, Heller and Gorfine.

For each ordered pair of points i and j, the other n - 2 points are cross-classified by whether
they are as near to i as j is, in x and in y. The statistic sums O ln(O / E) over all those tables.
Margins do not change under permutation, so kernels sum O ln O alone, in fixed point.
"""

import numpy as np

from corrpower_schema.spec import literature
from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.association.independence.hhg.merged import merged_values
from corrpower_worker.association.independence.hhg.ranked import RankedDistances, pair_seconds
from corrpower_worker.association.independence.hhg.score_bound import critical_score
from corrpower_worker.association.independence.hhg.scores import entropy_table
from corrpower_worker.association.kinds import PermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.permutation.statistic import Statistic


class Hhg(PermutationTest):
    """The test of Heller, Heller and Gorfine, with likelihood-ratio scores."""

    name = "hhg"
    title = "the Heller-Heller-Gorfine test"
    sources = (literature.HELLER,)
    quadratic = True

    def procedure(self) -> list[str]:
        return ["the sum of likelihood-ratio scores as its statistic", *super().procedure()]

    @property
    def min_n(self) -> int:
        return 4

    def statistic(self, batch: Batch) -> Statistic:
        return _ScoreSum(batch)

    def permutation_seconds(self, n: int) -> float:
        return 1e-7 + n * n * float(pair_seconds(n, 1))

    def setup_seconds(self, n: int) -> float:
        return 2e-6 + 7e-9 * n * n


def _better_merged(batch: Batch) -> Bools:
    """Either way gives the same integers, so this is a matter of speed alone."""
    x, y, n = batch.x, batch.y, batch.n
    if not (x.tied.any() or y.tied.any()):
        return np.zeros(batch.size, np.bool_)
    x_run, y_run = ((v.up_to - v.below).max(axis=1).astype(int) for v in (x, y))
    x_values, y_values = ((v.below == np.arange(n)).sum(axis=1) for v in (x, y))
    points = np.minimum(np.minimum(x_values * y_values, 2 * n + 1 - x_run - y_run), n)
    return np.asarray(4e-9 * points**2 < n * n * pair_seconds(n, x_run))


class _ScoreSum(Statistic):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._merged = _better_merged(batch)
        self._untied = plain = ~self._merged
        self._places = np.cumsum(plain) - 1
        if plain.any():
            self._ranked = RankedDistances(batch.x.sorted[plain], batch.y.sorted[plain])
            self._untied = plain & self._ranked.untied[self._places]
        self.tolerance = 4.0 * batch.n**2 / entropy_table(batch.n)[1]

    def values(self, rows: Ints, orders: Positions) -> Floats:
        return self._values(rows, orders, None)

    def reaches(self, rows: Ints, orders: Positions) -> Bools:
        return self._values(rows, orders, self.threshold[rows]) >= self.threshold[rows, None]

    def _values(self, rows: Ints, orders: Positions, thresholds: Floats | None) -> Floats:
        merged, places = self._merged[rows], self._places[rows]
        if not merged.any():
            return self._ranked.values(places, orders, thresholds)
        values = np.empty(orders.shape[:2])
        values[merged] = merged_values(self.batch, rows[merged], orders[merged])
        if (plain := ~merged).any():
            cuts = None if thresholds is None else thresholds[plain]
            values[plain] = self._ranked.values(places[plain], orders[plain], cuts)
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
