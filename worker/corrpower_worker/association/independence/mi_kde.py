import math

import numpy as np

from corrpower_schema.spec import literature
from corrpower_worker.arrays import EPSILON, Bools, Floats, Ints, Positions, Reals
from corrpower_worker.association.independence.mi_kde_bound import Densities, jensen_certified
from corrpower_worker.association.kinds import PermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.kernels.interleaving import fill_lanes
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import LANES, at, load, splat, store, widened
from corrpower_worker.kernels.spacing import epanechnikov, neighbourhood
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
        return 1e-8 + 5e-10 * n + 5e-11 * math.pow(n, 1.8)

    def setup_seconds(self, n: int) -> float:
        return 3e-6 + 1e-7 * n + 25 * self.permutation_seconds(n)


class _MutualInformation(Statistic):
    """mean_i ln[n sum_j K_ij L_ij / (sum_j K_ij sum_j L_ij)]; only the numerator gets permuted."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._x, self._y = x, y = Densities(batch.x.sorted), Densities(batch.y.sorted)
        self.tolerance = 16 * (x.rounding + y.rounding) + 4 * batch.n * EPSILON

    def values(self, rows: Ints, orders: Positions) -> Floats:
        if orders.shape[1] * 3 > LANES:
            return _mean_logs(self._x.points, self._y.points, rows, orders)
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
        values = _mean_logs(self._x.singles, self._y.singles, rows, orders)
        r, c = np.nonzero(abs(values - threshold) <= self._drift[rows, None])
        if len(r):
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
                    total += epanechnikov(dx, zero, one) * epanechnikov(dy, zero, one)
                store(sums, first, total)
            for i in range(n):
                result[r, b, i] = sums[i]
    return result


def _mean_logs(x: Reals, y: Reals, rows: Ints, orders: Positions) -> Floats:
    """mean_i ln sum_j K_ij L_ij, for sixteen permutations at a time."""
    n = x.shape[1]
    # Sums lie between 1 and n, so this many can be multiplied before one logarithm is taken.
    products = _products_of_sums(x, y, rows, orders, int(700 / math.log(n)))
    return np.asarray(np.log(products).sum(axis=0)[:, : orders.shape[1]] / n)


@kernel
def _products_of_sums(x: Reals, y: Reals, rows: Ints, orders: Positions, run: int) -> Floats:
    """As x is sorted, K is a band. Four of its rows go together, so that no sum waits for itself,
    and each pair is visited once."""
    n, count, real = x.shape[1], orders.shape[1], x.dtype.type
    products = np.empty((-(-n // run), len(rows), count + -count % LANES))
    lanes, joint = np.zeros((n + 3, LANES), real), np.zeros((n + 3, LANES), real)
    width = n + 2 * LANES
    xs, band, band_start = np.empty(width, real), np.empty((4, width), real), np.empty(n, np.int64)
    zero, one = splat(real(0)), splat(real(1))
    for r, row in enumerate(rows):
        xs.fill(x[row, n - 1] + 2)  # spare places are out of reach
        low = 0
        for i in range(n):
            xs[i] = x[row, i]
        for i in range(0, n, 4):
            while xs[i] - at(xs, low) >= 1:
                low += 1
            band_start[i] = low
        for first in range(0, count, LANES):
            fill_lanes(lanes, y[row], orders[r], first)
            for i in range(0, n, 4):
                for j in range(band_start[i], i + 4, LANES):
                    for k in range(4):
                        gap = splat(at(xs, i + k)) - load(xs, j)
                        store(band, k * width + j, epanechnikov(gap, zero, one))
                ya, yb = load(lanes, i * LANES), load(lanes, (i + 1) * LANES)
                yc, yd = load(lanes, (i + 2) * LANES), load(lanes, (i + 3) * LANES)
                a = b = c = d = zero
                for j in range(band_start[i], i + 4):
                    yj = load(lanes, j * LANES)
                    ka, la = splat(at(band, j)), epanechnikov(ya - yj, zero, one)
                    kb, lb = splat(at(band, width + j)), epanechnikov(yb - yj, zero, one)
                    kc, lc = splat(at(band, 2 * width + j)), epanechnikov(yc - yj, zero, one)
                    kd, ld = splat(at(band, 3 * width + j)), epanechnikov(yd - yj, zero, one)
                    a, b, c, d = a + ka * la, b + kb * lb, c + kc * lc, d + kd * ld
                    mirrored = load(joint, j * LANES) + ka * la + kb * lb + kc * lc + kd * ld
                    store(joint, j * LANES, mirrored)
                # These replace what was mirrored within the four.
                store(joint, i * LANES, a)
                store(joint, (i + 1) * LANES, b)
                store(joint, (i + 2) * LANES, c)
                store(joint, (i + 3) * LANES, d)
            for part in range(len(products)):
                product = splat(1.0)
                for i in range(part * run, min(n, (part + 1) * run)):
                    product *= widened(load(joint, i * LANES))
                store(products[part, r], first, product)
    return products
