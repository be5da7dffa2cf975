import math

import numpy as np

from corrpower_schema.spec import literature
from corrpower_worker.arrays import EPSILON, Bools, Floats, Ints, Positions, Reals
from corrpower_worker.association.independence.mi_kde_bound import (
    Densities,
    jensen_certified,
    neighbourhood,
)
from corrpower_worker.association.kinds import PermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.kernels.interleaving import fill_lanes
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import LANES, at, load, maximum, splat, store, widened
from corrpower_worker.lazy import lazy
from corrpower_worker.permutation.certificates import safe_pvalue
from corrpower_worker.permutation.statistic import Statistic

# Beyond this, single precision would leave too many permutations open.
_SINGLES_UP_TO = 500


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
        self._x, self._y = x, y = Densities(batch.x.sorted), Densities(batch.y.sorted)
        self.tolerance = 16 * (x.rounding + y.rounding) + 4 * batch.n * EPSILON

    def values(self, rows: Ints, orders: Positions) -> Floats:
        if orders.shape[1] * 3 > LANES:
            return _by_lanes(self._x.points, self._y.points, rows, orders)
        return np.asarray(np.log(_joint_sums(self._x.points, self._y.points, rows, orders)).mean(2))

    @property
    def reported(self) -> Floats:
        return self.observed + (math.log(self.batch.n) - self._x.mean_log - self._y.mean_log)

    @lazy
    def _drift(self) -> Floats:
        """Twice what single precision can move a value by. In units of its rounding, an entry of K
        moves by under 4 (range + 1), and a sum, which is at least 1, by under n of itself."""
        x, y = self._x, self._y
        moved = (x.points[:, -1] + 1) * y.sums.mean(axis=1)
        moved += (y.points[:, -1] + 1) * x.sums.mean(axis=1)
        return np.asarray(2.0**-23 * (4 * moved + 2 * self.batch.n))

    def reaches(self, rows: Ints, orders: Positions) -> Bools:
        """Single precision settles nearly every permutation; double precision judges the rest."""
        if self.batch.n > _SINGLES_UP_TO:
            return super().reaches(rows, orders)
        threshold = self.threshold[rows, None]
        values = _by_lanes(self._x.singles, self._y.singles, rows, orders)
        r, c = np.nonzero(abs(values - threshold) <= self._drift[rows, None])
        values[r, c] = self.values(rows[r], orders[r, c, None])[:, 0]
        return values >= threshold

    def certified(self, risk: float, permutations: int, allowed: int) -> Bools:
        q = safe_pvalue(risk, permutations, allowed)
        return jensen_certified(self.threshold, self._x, self._y, q)


@kernel
def _joint_sums(x: Floats, y: Floats, rows: Ints, orders: Positions) -> Floats:
    """sum_j K_ij L_ij, for one permutation at a time."""
    n = x.shape[1]
    result, padded = np.empty(orders.shape), np.zeros((3, n + LANES))
    xs, ys, sums, zero, one = padded[0], padded[1], padded[2], splat(0.0), splat(1.0)
    for r, row in enumerate(rows):
        for b in range(orders.shape[1]):
            low = high = 0
            for i in range(n):
                xs[i], ys[i] = x[row, i], y[row, orders[r, b, i]]
            for first in range(0, n, LANES):
                low, high = neighbourhood(x[row], first, low, high)
                own_x, own_y, total = load(xs, first), load(ys, first), zero
                for j in range(low, high):
                    dx, dy = own_x - splat(at(xs, j)), own_y - splat(at(ys, j))
                    total += maximum(one - dx * dx, zero) * maximum(one - dy * dy, zero)
                store(sums, first, total)
            for i in range(n):
                result[r, b, i] = sums[i]
    return result


@kernel
def _by_lanes(x: Reals, y: Reals, rows: Ints, orders: Positions) -> Floats:
    """mean_i ln sum_j K_ij L_ij. As x is sorted, K is a band, and each pair is visited once."""
    n, real = x.shape[1], x.dtype.type
    result = np.zeros(orders.shape[:2])
    lanes, joint = np.zeros((n, LANES), real), np.empty((n, LANES), real)
    xs, band = np.zeros(n + LANES, real), np.empty(n + LANES, real)
    band_start, products = np.empty(n, np.int64), np.empty(LANES)
    zero, one = splat(real(0)), splat(real(1))
    # Sums lie between 1 and n, so this many can be multiplied before one logarithm is taken.
    run = int(700 / np.log(n))
    for r, row in enumerate(rows):
        low = 0
        for i in range(n):
            xs[i] = x[row, i]
            while xs[i] - at(xs, low) >= 1:
                low += 1
            band_start[i] = low
        for first in range(0, orders.shape[1], LANES):
            used = fill_lanes(lanes, y[row], orders[r], first)
            for i in range(n):
                xi, yi, own = splat(xs[i]), load(lanes, i * LANES), one
                for j in range(band_start[i], i, LANES):
                    gap = xi - load(xs, j)
                    store(band, j, one - gap * gap)
                for j in range(band_start[i], i):
                    k, gap = splat(at(band, j)), yi - load(lanes, j * LANES)
                    weight = maximum(one - gap * gap, zero)
                    own += k * weight
                    store(joint, j * LANES, load(joint, j * LANES) + k * weight)
                store(joint, i * LANES, own)
            for start in range(0, n, run):
                product = splat(1.0)
                for i in range(start, min(n, start + run)):
                    product *= widened(load(joint, i * LANES))
                store(products, 0, product)
                for lane in range(used):
                    result[r, first + lane] += np.log(products[lane]) / n
    return result
