"""The margins of `mi_kde`, and the certificate that they give. docs/shortcuts.md has the proof."""

import numpy as np

from corrpower_worker.arrays import Bools, Floats, Singles
from corrpower_worker.association.independence.bandwidth import plug_in_bandwidths
from corrpower_worker.kernels.jit import helper, kernel
from corrpower_worker.kernels.simd import LANES, at, load, splat, store
from corrpower_worker.kernels.spacing import close_gaps, epanechnikov, neighbourhood
from corrpower_worker.lazy import lazy
from corrpower_worker.permutation.certificates import rarely_reached

# Any power of the row sums gives a valid bound; this one certified the most of the Karch study.
_POWER = 0.625


class Densities:
    """The matrix K_ij = max(0, 1 - (v_i - v_j)^2) of a sorted sample in bandwidths."""

    def __init__(self, ordered: Floats) -> None:
        self.points, self.sums, self.rounding = _scale(ordered, plug_in_bandwidths(ordered))
        self.logs = np.log(self.sums)
        self.mean_log: Floats = self.logs.mean(axis=1)

    @lazy
    def singles(self) -> Singles:
        return self.points.astype(np.float32)

    @lazy
    def parts(self) -> tuple[Floats, Floats]:
        """Of K with each row divided by a power of its sum."""
        return _parts(self.points, self.sums, np.exp(-_POWER * self.logs))


def weighted_moments(x: Densities, y: Densities) -> tuple[Floats, Floats]:
    """Exact mean and variance of sum_ij A[i, j] B[p(i), p(j)] over all permutations p; n >= 4."""
    (x_means, x_spreads), (y_means, y_spreads) = x.parts, y.parts
    return np.vecdot(x_means, y_means), np.vecdot(x_spreads, y_spreads)


def jensen_certified(threshold: Floats, x: Densities, y: Densities, q: float) -> Bools:
    """A permutation whose mean_i ln sum_j K_ij L_ij reaches the threshold has a large sum of AB."""
    n = x.points.shape[1]
    if n < 4:
        return np.zeros(len(threshold), np.bool_)
    mean, variance = weighted_moments(x, y)
    least = n * np.exp(threshold - _POWER * (x.mean_log + y.mean_log))
    return rarely_reached(least, mean, variance, mean**2, q)


@helper
def _multiply(points: Floats, weights: Floats, products: Floats) -> None:
    """Rows 0 to 2 of `products` get K w, and with K's entries squared, K 1 and K w."""
    zero, one, low, high = splat(0.0), splat(1.0), 0, 0
    for i in range(len(points)):
        products[0, i] = points[i]
    for first in range(0, len(points), LANES):
        low, high = neighbourhood(points, first, low, high)
        own, weighted, squares, both = load(products, first), zero, zero, zero
        for j in range(low, high):
            gap, w = own - splat(at(points, j)), splat(at(weights, j))
            k = epanechnikov(gap, zero, one)
            weighted += k * w
            squares += k * k
            both += k * k * w
        store(products[0], first, weighted)
        store(products[1], first, squares)
        store(products[2], first, both)


@kernel
def _scale(ordered: Floats, bandwidths: Floats) -> tuple[Floats, Floats, Floats]:
    """The values in bandwidths, the row sums of K, and the effect of the input's rounding."""
    rows, n = ordered.shape
    points, sums, rounding = np.empty((rows, n)), np.empty((rows, n)), np.empty(rows)
    ones, products = np.ones(n), np.zeros((3, n + LANES))
    for row in range(rows):
        v, rounding[row] = close_gaps(ordered[row], bandwidths[row], 1.0)
        _multiply(v, ones, products)
        for i in range(n):
            points[row, i], sums[row, i] = v[i], products[0, i]
    return points, sums, rounding


@kernel
def _parts(points: Floats, sums: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Splits A_ij = weights_i K_ij into orthogonal parts that no permutation mixes: two constants,
    three centred vectors, and a symmetric and an antisymmetric rest. Returns the constants, and
    the other parts' inner products over the root of their dimension."""
    rows, n = points.shape
    means, spreads, vectors = np.empty((rows, 2)), np.empty((rows, 11)), np.empty((3, n))
    products = np.zeros((3, n + LANES))
    for row in range(rows):
        w = weights[row]
        _multiply(points[row], w, products)
        squares = mirrored = diagonal = off = 0.0
        for i in range(n):
            across, down = w[i] * (sums[row, i] - 1), products[0, i] - w[i]
            squares += w[i] * w[i] * (products[1, i] - 1)
            mirrored += w[i] * (products[2, i] - w[i])
            diagonal += w[i]
            off += across
            vectors[0, i] = w[i]
            vectors[1, i] = (across + down) / np.sqrt(2 * (n - 2))
            vectors[2, i] = (across - down) / np.sqrt(2 * n)
        means[row, 0], means[row, 1] = diagonal / np.sqrt(n), off / np.sqrt(n * (n - 1))
        for i in range(n):
            vectors[0, i] -= diagonal / n
            vectors[1, i] -= 2 * off / (n * np.sqrt(2 * (n - 2)))
        gram = spreads[row]
        for k in range(9):
            left, right, total = vectors[k // 3], vectors[k % 3], 0.0
            for i in range(n):
                total += left[i] * right[i]
            gram[k] = total
        symmetric = (squares + mirrored) / 2 - means[row, 1] ** 2 - gram[4]
        gram[9] = symmetric / np.sqrt(n * (n - 3) / 2)
        gram[10] = ((squares - mirrored) / 2 - gram[8]) / np.sqrt((n - 1) * (n - 2) / 2)
        for k in range(9):
            gram[k] /= np.sqrt(n - 1)
    return means, spreads
