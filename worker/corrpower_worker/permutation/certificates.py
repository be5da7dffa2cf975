"""Proofs that a permutation test will reject, which need no permutations."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import betaincinv

from corrpower_worker.arrays import Bools, Floats
from corrpower_worker.kernels.jit import kernel


@lru_cache(maxsize=256)
def safe_pvalue(risk: float, permutations: int, allowed: int) -> float:
    """The largest q with P(Binomial(permutations, q) > allowed) <= risk."""
    return float(betaincinv(allowed + 1, permutations - allowed, risk))


@dataclass(frozen=True)
class CentredMatrix:
    """All that the permutation mean and variance need of a symmetric matrix with zero row sums."""

    trace: Floats
    squares: Floats
    diagonal_squares: Floats

    @classmethod
    def of(cls, row_sums: Floats, squares: Floats, diagonal: float) -> "CentredMatrix":
        """Double-centres a matrix known by its row sums, sum of squares and constant diagonal."""
        return cls(*_centre(row_sums, squares, diagonal))


@kernel
def _centre(row_sums: Floats, squares: Floats, diagonal: float) -> tuple[Floats, Floats, Floats]:
    rows, n = row_sums.shape
    trace, centred_squares, diagonal_squares = np.zeros(rows), squares.copy(), np.zeros(rows)
    for row in range(rows):
        mean = row_sums[row].sum() / n**2
        for total in row_sums[row]:
            entry = diagonal + mean - 2 / n * total
            trace[row] += entry
            diagonal_squares[row] += entry**2
            centred_squares[row] += n * mean**2 - 2 / n * total**2
    return trace, centred_squares, diagonal_squares


def permutation_moments(a: CentredMatrix, b: CentredMatrix, n: int) -> tuple[Floats, Floats]:
    """Exact mean and variance of sum_ij A[i, j] B[p(i), p(j)] over all permutations p; n >= 4."""

    def spread(m: CentredMatrix) -> Floats:
        return (n - 1) * m.squares - m.trace**2

    def unevenness(m: CentredMatrix) -> Floats:
        return n * (n + 1) * m.diagonal_squares - (n - 1) * (m.trace**2 + 2 * m.squares)

    size = float(n)
    variance = 2 * spread(a) * spread(b) / ((size - 1) ** 2 * (size + 1) * (size - 2))
    variance += (
        unevenness(a) * unevenness(b) / ((size + 1) * size * (size - 1) * (size - 2) * (size - 3))
    )
    return a.trace * b.trace / (n - 1), variance


def cantelli(threshold: Floats, a: CentredMatrix, b: CentredMatrix, n: int, q: float) -> Bools:
    """Where a share of at most q of the permutations can bring the sum up to the threshold."""
    if n < 4:
        return np.zeros(len(threshold), np.bool_)
    return rarely_reached(threshold, *permutation_moments(a, b, n), a.squares * b.squares / n**2, q)


def rarely_reached(
    threshold: Floats, mean: Floats, variance: Floats, size: Floats, q: float
) -> Bools:
    """Where Cantelli's bound, variance / (variance + (threshold - mean)^2), is within q."""
    # The variance is a difference of terms of that size; a floor keeps rounding from shrinking it.
    variance = np.maximum(variance, 0) + 1e-9 * size
    excess = threshold - mean
    return (excess > 0) & (variance * (1 - q) <= q * excess**2)
