import math

import numpy as np

from corrpower_schema.spec import literature
from corrpower_worker.arrays import EPSILON, Floats, Ints, Positions
from corrpower_worker.association.independence.bandwidth import plug_in_bandwidths
from corrpower_worker.association.kinds import PermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.kernels.interleaving import fill_lanes
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import LANES, at, load, maximum, splat, store
from corrpower_worker.kernels.spacing import close_gaps
from corrpower_worker.permutation.statistic import Statistic


class KernelMutualInformation(PermutationTest):
    """Mutual information, from Epanechnikov kernel density estimates."""

    name = "mi_kde"
    title = "mutual information from kernel density estimates"
    sources = (literature.MOON, literature.WAND_JONES)
    quadratic = True

    def procedure(self) -> list[str]:
        kernels = "Epanechnikov kernels of direct plug-in bandwidth (Wand & Jones, 1995)"
        return [kernels, *super().procedure()]

    def statistic(self, batch: Batch) -> Statistic:
        return _MutualInformation(batch)

    def permutation_seconds(self, n: int) -> float:
        return 1e-8 + 1e-9 * n + 1.5e-10 * math.pow(n, 1.8)

    def setup_seconds(self, n: int) -> float:
        return 5e-6 + 2e-7 * n + 25 * self.permutation_seconds(n)


class _MutualInformation(Statistic):
    """mean_i ln[n sum_j K_ij L_ij / (sum_j K_ij sum_j L_ij)]; only the numerator gets permuted."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        x, y = batch.x.sorted, batch.y.sorted
        self._x, x_margin, x_rounding = _scale(x, plug_in_bandwidths(x))
        self._y, y_margin, y_rounding = _scale(y, plug_in_bandwidths(y))
        self._constant = math.log(batch.n) - x_margin - y_margin
        self.tolerance = 16 * (x_rounding + y_rounding) + 4 * batch.n * EPSILON

    def values(self, rows: Ints, orders: Positions) -> Floats:
        return _mean_log_joint(self._x, self._y, rows, orders)

    @property
    def reported(self) -> Floats:
        return self.observed + self._constant


@kernel
def _scale(ordered: Floats, bandwidths: Floats) -> tuple[Floats, Floats, Floats]:
    """The values in bandwidths, mean_i ln sum_j K_ij, and the effect of the input's rounding."""
    rows, n = ordered.shape
    points, margin, rounding = np.empty((rows, n)), np.zeros(rows), np.empty(rows)
    for row in range(rows):
        v, rounding[row] = close_gaps(ordered[row], bandwidths[row], 1.0)
        low = high = 0
        for i in range(n):
            points[row, i] = v[i]
            while v[i] - v[low] >= 1:
                low += 1
            while high < n and v[high] - v[i] < 1:
                high += 1
            density = 0.0
            for j in range(low, high):
                density += 1 - (v[i] - at(v, j)) ** 2
            margin[row] += np.log(density) / n
    return points, margin, rounding


@kernel
def _mean_log_joint(x: Floats, y: Floats, rows: Ints, orders: Positions) -> Floats:
    """mean_i ln sum_j K_ij L_ij. As x is sorted, K is a band, and each pair is visited once."""
    n = x.shape[1]
    result = np.zeros(orders.shape[:2])
    lanes, joint = np.zeros((n, LANES)), np.empty((n, LANES))
    band_start, products = np.empty(n, np.int64), np.empty(LANES)
    zero, one = splat(0.0), splat(1.0)
    # Sums lie between 1 and n, so this many can be multiplied before one logarithm is taken.
    run = int(700 / np.log(n))
    for r, row in enumerate(rows):
        xs, low = x[row], 0
        for i in range(n):
            while xs[i] - xs[low] >= 1:
                low += 1
            band_start[i] = low
        for first in range(0, orders.shape[1], LANES):
            used = fill_lanes(lanes, y[row], orders[r], first)
            for i in range(n):
                xi, yi, own = xs[i], load(lanes, i * LANES), one
                for j in range(band_start[i], i):
                    k = splat(1 - (xi - at(xs, j)) ** 2)
                    gap = yi - load(lanes, j * LANES)
                    weight = maximum(one - gap * gap, zero)
                    own += k * weight
                    store(joint, j * LANES, load(joint, j * LANES) + k * weight)
                store(joint, i * LANES, own)
            for start in range(0, n, run):
                product = one
                for i in range(start, min(n, start + run)):
                    product *= load(joint, i * LANES)
                store(products, 0, product)
                for lane in range(used):
                    result[r, first + lane] += np.log(products[lane]) / n
    return result
