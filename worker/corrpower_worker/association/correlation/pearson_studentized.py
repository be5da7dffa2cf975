import math

import numpy as np

from corrpower_schema.spec import literature
from corrpower_worker.arrays import EPSILON, Floats, Ints, Positions
from corrpower_worker.association.correlation.signed import SignedStatistic
from corrpower_worker.association.kinds import CorrelationTest, PermutationTest, memory_penalty
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.variable import Variable
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.permutation.statistic import Statistic


class PearsonStudentized(PermutationTest, CorrelationTest):
    """DiCiccio and Romano's studentized permutation test of zero correlation."""

    name = "pearson_studentized"
    title = "the studentized permutation test of Pearson's correlation"
    sources = (literature.DICICCIO_ROMANO,)
    of_values = True
    coefficient_range = None

    def statistic(self, batch: Batch) -> Statistic:
        return _Studentized(batch, self)

    def permutation_seconds(self, n: int) -> float:
        return 1e-8 + 5e-10 * n * memory_penalty(n)


class _Studentized(SignedStatistic):
    def __init__(self, batch: Batch, test: CorrelationTest) -> None:
        super().__init__(batch, test)
        self._x, self._y = _centred(batch.x), _centred(batch.y)
        rounding = batch.x.rounding + batch.y.rounding + batch.n * EPSILON
        self.tolerance = 16 * math.sqrt(batch.n) * rounding

    def signed(self, rows: Ints, orders: Positions) -> Floats:
        return _ratios(self._x, self._y, rows, orders)


def _centred(variable: Variable) -> Floats:
    """A value at the mean must be exactly zero, or the ratio would magnify its rounding."""
    values = variable.standardized
    return np.where(np.abs(values) > 4 * variable.rounding[:, None], values, 0.0)


@kernel
def _ratios(x: Floats, y: Floats, rows: Ints, orders: Positions) -> Floats:
    """sum xy / sqrt(sum x^2 y^2), or 0 if every product is 0."""
    result = np.empty(orders.shape[:2])
    for r, row in enumerate(rows):
        xs, ys = x[row], y[row]
        for b in range(orders.shape[1]):
            total = squares = 0.0
            for i in range(len(xs)):
                product = xs[i] * ys[orders[r, b, i]]
                total += product
                squares += product * product
            result[r, b] = total / np.sqrt(squares) if squares else 0.0
    return result
