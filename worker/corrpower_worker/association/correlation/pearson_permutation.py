import numpy as np

from corrpower_worker.arrays import EPSILON, Bools, Floats, Ints, Positions
from corrpower_worker.association.correlation.signed import SignedStatistic
from corrpower_worker.association.intervals.bootstrap import Weighted
from corrpower_worker.association.intervals.coefficient import CoefficientTest
from corrpower_worker.association.intervals.weighted import weighted_pearson
from corrpower_worker.association.kinds import CorrelationTest, PermutationTest, memory_penalty
from corrpower_worker.data.batch import Batch
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.permutation.certificates import CentredMatrix, cantelli, safe_pvalue
from corrpower_worker.permutation.statistic import Statistic


class PearsonPermutation(PermutationTest, CoefficientTest):
    """Pearson's r, with a permutation p-value."""

    name = "pearson_permutation"
    title = "the permutation test of Pearson's correlation"
    of_values = True

    def statistic(self, batch: Batch) -> Statistic:
        return _Correlation(batch, self)

    def weighted(self, batch: Batch) -> Weighted:
        return weighted_pearson(batch)

    def resample_seconds(self, n: int) -> float:
        return 8e-9 + 3e-10 * n

    def permutation_seconds(self, n: int) -> float:
        return 5e-9 + 4e-10 * n * memory_penalty(n)


class _Correlation(SignedStatistic):
    def __init__(self, batch: Batch, test: CorrelationTest) -> None:
        super().__init__(batch, test)
        self.tolerance = 4 * (batch.x.rounding + batch.y.rounding) + batch.n * EPSILON

    def signed(self, rows: Ints, orders: Positions) -> Floats:
        return _mean_products(self.batch.x.standardized, self.batch.y.standardized, rows, orders)

    def certified(self, risk: float, permutations: int, allowed: int) -> Bools:
        """r^2 is the sum for the matrices x x' / n and y y' / n, and it bounds either tail."""
        a, b = _outer_square(self.batch.x.standardized), _outer_square(self.batch.y.standardized)
        q = safe_pvalue(risk, permutations, allowed)
        return cantelli(np.maximum(self.threshold, 0) ** 2, a, b, self.batch.n, q)


def _outer_square(standardized: Floats) -> CentredMatrix:
    diagonal = standardized**2 / standardized.shape[1]
    ones = np.ones(len(standardized))
    return CentredMatrix(ones, ones, np.vecdot(diagonal, diagonal))


@kernel
def _mean_products(x: Floats, y: Floats, rows: Ints, orders: Positions) -> Floats:
    n = x.shape[1]
    result = np.empty(orders.shape[:2])
    for r, row in enumerate(rows):
        xs, ys = x[row], y[row]
        for b in range(orders.shape[1]):
            total = 0.0
            for i in range(n):
                total += xs[i] * ys[orders[r, b, i]]
            result[r, b] = min(1.0, max(-1.0, total / n))
    return result
