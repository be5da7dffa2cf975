import math

import numpy as np

from corrpower_schema.spec import literature
from corrpower_worker.arrays import EPSILON, Bools, Floats, Ints, Positions
from corrpower_worker.association.kinds import PermutationTest, memory_penalty
from corrpower_worker.data.batch import Batch
from corrpower_worker.kernels.interleaving import fill_lanes
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import LANES, at, load, load_four, maximum, splat, store
from corrpower_worker.permutation.certificates import CentredMatrix, cantelli, safe_pvalue
from corrpower_worker.permutation.statistic import Statistic

# Up to here, all pairs for sixteen permutations at once beat the O(n log n) sweep.
_LANES_UP_TO = 400


class DistanceCorrelation(PermutationTest):
    """Distance correlation."""

    name = "dcor"
    title = "the distance correlation test"
    sources = (literature.SZEKELY,)
    coefficient_range = (0.0, 1.0)

    def statistic(self, batch: Batch) -> Statistic:
        return _DistanceCovariance(batch)

    def permutation_seconds(self, n: int) -> float:
        return 1e-8 + n * min(1.5e-9 + 3e-11 * n, 2e-9 * math.log2(n) * memory_penalty(n))


class _DistanceCovariance(Statistic):
    """sum_ij A_ij B_ij for the double-centred distance matrices A and B."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        n, x, y = batch.n, batch.x, batch.y
        self._x_sums, self._y_sums = _distance_sums(x.standardized), _distance_sums(y.standardized)
        squares = np.full(batch.size, 2.0 * n * n)
        self._a = CentredMatrix.of(self._x_sums, squares, 0.0)
        self._b = CentredMatrix.of(self._y_sums, squares, 0.0)
        self.tolerance = 4 * n * n * (x.rounding + y.rounding + (4 + n) * EPSILON)

    def values(self, rows: Ints, orders: Positions) -> Floats:
        x, y = self.batch.x.standardized, self.batch.y.standardized
        if self.batch.n <= _LANES_UP_TO and orders.shape[1] * 3 > LANES:
            return _covariances_by_lanes(x, y, self._x_sums, rows, orders)
        return _covariances_by_sweep(x, y, self._x_sums, self._y_sums, rows, orders)

    @property
    def reported(self) -> Floats:
        squared = self.observed / np.sqrt(self._a.squares * self._b.squares)
        return np.sqrt(np.minimum(np.maximum(squared, 0.0), 1.0))

    def certified(self, risk: float, permutations: int, allowed: int) -> Bools:
        q = safe_pvalue(risk, permutations, allowed)
        return cantelli(self.threshold, self._a, self._b, self.batch.n, q)


@kernel
def _distance_sums(values: Floats) -> Floats:
    """sum_j |v_i - v_j| for sorted values that sum to zero."""
    rows, n = values.shape
    sums = np.empty((rows, n))
    for row in range(rows):
        before = 0.0
        for i in range(n):
            sums[row, i] = (2 * i - n) * values[row, i] - 2 * before
            before += values[row, i]
    return sums


@kernel
def _covariances_by_lanes(
    x: Floats, y: Floats, x_sums: Floats, rows: Ints, orders: Positions
) -> Floats:
    """A's rows sum to zero, so B needs no centring, and |y_i - y_j| counts as 2 max(y_i, y_j).
    With x sorted, A_ij = u_j - v_i for i <= j. A pair then costs one maximum and one product."""
    n = x.shape[1]
    result = np.empty(orders.shape[:2])
    lanes, totals, u, v = np.zeros((n, LANES)), np.empty(LANES), np.empty(n), np.empty(n)
    for r, row in enumerate(rows):
        mean = x_sums[row].sum() / n**2
        for i in range(n):
            u[i], v[i] = x[row, i] - x_sums[row, i] / n + mean, x[row, i] + x_sums[row, i] / n
        for first in range(0, orders.shape[1], LANES):
            used = fill_lanes(lanes, y[row], orders[r], first)
            total = splat(0.0)
            for j in range(n):
                # A sum for each j: one running sum would gather n^2 roundings.
                yj, even = load(lanes, j * LANES), splat(0.0)
                # The diagonal counts half. For an odd j the loop takes it whole.
                odd = splat((u[j] - v[j]) * (0.5 - j % 2)) * yj
                for i in range(0, j, 2):
                    even += splat(u[j] - at(v, i)) * maximum(yj, load(lanes, i * LANES))
                    odd += splat(u[j] - at(v, i + 1)) * maximum(yj, load(lanes, (i + 1) * LANES))
                total += even + odd
            store(totals, 0, total)
            for lane in range(used):
                result[r, first + lane] = 4 * totals[lane]
    return result


@kernel
def _covariances_by_sweep(
    x: Floats, y: Floats, x_sums: Floats, y_sums: Floats, rows: Ints, orders: Positions
) -> Floats:
    """sum_ij |x_i - x_j| |y_i - y_j| is four times the sum of (x_i - x_j)(y_i - y_j) over
    concordant pairs, less 2 n sum xy. In one pass along x, a binary tree over y holds the sums of
    (1, x, y, xy) so far. Only left children are ever read, so only they are stored; the writes
    and reads that do not apply go to the two spare nodes, which spares a branch."""
    n, depth = x.shape[1], 1
    while 1 << depth < n:
        depth += 1
    result, tree = np.empty(orders.shape[:2]), np.empty(((1 << depth) + 1, 4))
    terms, sums, discard = np.ones((n, 4)), np.empty((n, 4)), 1 << depth
    for r, row in enumerate(rows):
        constant = x_sums[row].sum() * y_sums[row].sum() / n**2
        for b in range(orders.shape[1]):
            order = orders[r, b]
            tree.fill(0.0)
            for i in range(n):
                xi, yi = x[row, i], y[row, order[i]]
                terms[i, 1], terms[i, 2], terms[i, 3] = xi, yi, xi * yi
            for i in range(n):
                node, own, lower = order[i] + discard, load_four(terms, 4 * i), load_four(tree, 0)
                for _ in range(depth):
                    is_right = -(node & 1)
                    node >>= 1
                    lower += load_four(tree, 4 * (node & is_right))
                    target = 4 * (discard if is_right else node)
                    store(tree, target, load_four(tree, 4 * node) + own)
                store(sums, 4 * i, lower)
            total = 0.0
            for i in range(n):
                xi, yi, product = terms[i, 1], terms[i, 2], terms[i, 3]
                concordant = product * sums[i, 0] - yi * sums[i, 1] - xi * sums[i, 2] + sums[i, 3]
                centring = x_sums[row, i] * y_sums[row, order[i]] / n
                total += 4 * concordant - 2 * (n * product + centring)
            result[r, b] = total + constant
    return result
