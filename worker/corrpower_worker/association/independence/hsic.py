import numpy as np

from corrpower_schema.spec import literature
from corrpower_worker.arrays import EPSILON, Bools, Floats, Ints, Positions
from corrpower_worker.association.independence.hsic_factors import Factors, factor_traces
from corrpower_worker.association.kinds import PermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.variable import Variable
from corrpower_worker.kernels.gaussian import REACH, gaussian
from corrpower_worker.kernels.jit import helper, kernel
from corrpower_worker.kernels.simd import at
from corrpower_worker.kernels.spacing import close_gaps
from corrpower_worker.kernels.tied_cells import merge_points
from corrpower_worker.lazy import lazy
from corrpower_worker.permutation.certificates import CentredMatrix, cantelli, safe_pvalue
from corrpower_worker.permutation.statistic import Statistic

_USELESS_RESIDUAL = 0.5


class Hsic(PermutationTest):
    """The Hilbert-Schmidt independence criterion, with Gaussian kernels."""

    name = "hsic"
    title = "the Hilbert-Schmidt independence criterion"
    sources = (literature.GRETTON,)
    quadratic = True

    def procedure(self) -> list[str]:
        return ["Gaussian kernels scaled by the median distance", *super().procedure()]

    def statistic(self, batch: Batch) -> Statistic:
        return _Criterion(batch)

    def permutation_seconds(self, n: int) -> float:
        return 3e-8 + 5e-9 * n + 3e-11 * n * n

    def setup_seconds(self, n: int) -> float:
        return 2e-6 + 4e-7 * n + 1.5e-9 * n * n


class _Gram:
    """The matrix K_ij = exp(-((v_i - v_j) / median distance)^2), which is never stored."""

    def __init__(self, variable: Variable) -> None:
        self.points, self.rounding = _scale(variable.sorted)
        self.sums, squares = _row_sums(self.points)
        self.centred = CentredMatrix.of(self.sums, squares, 1.0)


class _Criterion(Statistic):
    """tr(KHLH)."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._x, self._y = _Gram(batch.x), _Gram(batch.y)
        n = batch.n
        self.tolerance = 4 * n * n * (self._x.rounding + self._y.rounding + (4 + n) * EPSILON)

    def values(self, rows: Ints, orders: Positions) -> Floats:
        x, y, ties = self._x, self._y, (self.batch.x.below, self.batch.y.below)
        return _traces(x.points, y.points, x.sums, y.sums, *ties, rows, orders)

    @property
    def reported(self) -> Floats:
        return self.observed / float(self.batch.n)

    @lazy
    def _factors(self) -> tuple[Factors, Factors]:
        return Factors(self._x.points), Factors(self._y.points)

    def reaches(self, rows: Ints, orders: Positions) -> Bools:
        """Low-rank factors settle nearly every permutation; the exact sum judges the rest.

        With K = GG' + E and L = FF' + D, where E and D are positive semidefinite, the exact value
        exceeds |G'HF|^2 by at most tr E |HLH| + tr D |HKH| (Frobenius norms).
        """
        x, y = self._factors
        x.complete(rows)
        y.complete(rows)
        # Where most values are tied the rest are isolated, and no low rank will do.
        useful = x.residual + y.residual < _USELESS_RESIDUAL
        if not useful[rows].any():
            return super().reaches(rows, orders)
        rough = factor_traces(x.columns, y.columns, x.ranks * useful, y.ranks, rows, orders)
        a, b = self._x.centred, self._y.centred
        missed = np.where(useful, x.residual * b.squares**0.5 + y.residual * a.squares**0.5, np.inf)
        # Single precision moves |G'HF| by less than this.
        drift = (self.batch.n + 100) * 2.0**-24 * np.sqrt(a.trace * b.trace)[rows, None]
        threshold = self.threshold[rows, None]
        margin = self.observed[rows, None] - threshold
        norm = np.sqrt(rough)
        reaches: Bools = np.maximum(norm - drift, 0) ** 2 > threshold + margin
        r, c = np.nonzero(
            ~reaches & ((norm + drift) ** 2 + missed[rows, None] >= threshold - margin)
        )
        if len(r):
            reaches[r, c] = self.values(rows[r], orders[r, c, None])[:, 0] >= threshold[r, 0]
        return reaches

    def certified(self, risk: float, permutations: int, allowed: int) -> Bools:
        q = safe_pvalue(risk, permutations, allowed)
        return cantelli(self.threshold, self._x.centred, self._y.centred, self.batch.n, q)


@helper
def _median_distance(values: Floats) -> float:
    """The upper median of all distances in a sorted sample, by bisection with O(n) counts."""
    n = len(values)
    wanted = n * (n - 1) // 4 + 1
    low, high = 0.0, values[n - 1] - values[0]
    count_low, count_high = 0, n * (n - 1) // 2
    while low < high:
        share = min(0.9, max(0.1, (wanted - count_low) / (count_high - count_low + 1)))
        guess = low + share * (high - low)
        guess = guess if guess < high else low
        count, first, within, beyond = 0, 0, 0.0, high
        for j in range(1, n):
            while values[j] - at(values, first) > guess:
                first += 1
            count += j - first
            within = max(within, values[j] - at(values, first))
            if first:
                beyond = min(beyond, values[j] - at(values, first - 1))
        if count >= wanted:
            high, count_high = within, count
        else:
            low, count_low = beyond, count
    return float(high)


@kernel
def _scale(ordered: Floats) -> tuple[Floats, Floats]:
    points, rounding = np.empty(ordered.shape), np.empty(len(ordered))
    for row in range(len(ordered)):
        closed, rounding[row] = close_gaps(ordered[row], _median_distance(ordered[row]), REACH)
        for i in range(len(closed)):
            points[row, i] = closed[i]
    return points, rounding


@kernel
def _row_sums(points: Floats) -> tuple[Floats, Floats]:
    """The row sums of K, and the sum of its squares."""
    rows, n = points.shape
    sums, squares = np.ones((rows, n)), np.empty(rows)
    for row in range(rows):
        v, row_sums, total = points[row], sums[row], 0.0
        for i in range(n):
            vi, own = v[i], 0.0
            for j in range(i):
                k = gaussian((vi - v[j]) ** 2)
                own += k
                row_sums[j] += k
                total += k * k
            row_sums[i] += own
        squares[row] = n + 2 * total
    return sums, squares


@kernel
def _traces(
    x: Floats,
    y: Floats,
    x_sums: Floats,
    y_sums: Floats,
    x_below: Positions,
    y_below: Positions,
    rows: Ints,
    orders: Positions,
) -> Floats:
    """sum K L - 2 sum k l / n + sum k sum l / n^2, where k and l are the row sums."""
    n = x.shape[1]
    result, cells, scratch = (
        np.empty(orders.shape[:2]),
        np.empty((3, n), np.int64),
        np.empty(n, np.int64),
    )
    xs, ys, weights = np.empty(n), np.empty(n), np.empty(n)
    for r, row in enumerate(rows):
        constant = x_sums[row].sum() * y_sums[row].sum() / n**2
        for b in range(orders.shape[1]):
            total, low = 0.0, 0
            for i in range(merge_points(x_below[row], y_below[row], orders[r, b], scratch, cells)):
                p, q = cells[0, i], cells[1, i]
                xs[i], ys[i], weights[i] = x[row, p], y[row, q], cells[2, i]
                while xs[i] - xs[low] >= REACH:
                    low += 1
                products = weights[i] / 2
                for j in range(low, i):
                    square = (xs[i] - at(xs, j)) ** 2 + (ys[i] - at(ys, j)) ** 2
                    products += at(weights, j) * gaussian(square)
                total += weights[i] * (products - x_sums[row, p] * y_sums[row, q] / n)
            result[r, b] = 2 * total + constant
    return result
