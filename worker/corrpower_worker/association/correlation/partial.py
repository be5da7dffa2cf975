"""The correlation of what covariates leave unexplained, and its t test."""

from collections.abc import Callable

import numpy as np

from corrpower_worker.arrays import Floats, Ints
from corrpower_worker.association.correlation.student import StudentEvidence
from corrpower_worker.association.kinds import CorrelationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.kernels.jit import helper, kernel

_NOTHING_LEFT = 1e-20
"""The share of a variable's variance below which its residuals are rounding error."""


def partial_evidence(
    test: CorrelationTest, batch: Batch, scores: Callable[[Ints], Floats] | None = None
) -> StudentEvidence:
    """Of the values, or of `scores` of their ranks, which are given as 2 midrank - 1."""
    columns = scores(batch.all_ranks) if scores else batch.all_values
    n = batch.n - len(batch.covariates)
    return StudentEvidence(test, _partial_correlation(columns), n, n - 2)


@helper
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def _centre(values: Floats, centred: Floats) -> None:
    """Also to a size at which no square leaves the range of a float."""
    largest = mean = 0.0
    for i in range(len(values)):
        centred[i] = values[i] - values[0]
        largest = max(largest, abs(centred[i]))
    for i in range(len(values)):
        centred[i] /= largest if largest else 1.0
        mean += centred[i]
    for i in range(len(values)):
        centred[i] -= mean / len(values)


@kernel
def _partial_correlation(columns: Floats) -> Floats:
    """Of the first two of [variable, row, observation], given the rest, by modified Gram-Schmidt.
    NaN where the rest explain all of either."""
    count, rows, n = columns.shape
    r, left, noise = np.empty(rows), np.empty((count, n)), np.empty(count)
    for row in range(rows):
        for j in range(count):
            _centre(columns[j, row], left[j])
            noise[j] = _NOTHING_LEFT * _dot(left[j], left[j])
        for j in range(count - 1, 1, -1):
            size = _dot(left[j], left[j])
            if size > noise[j]:
                for other in range(j):
                    slope = _dot(left[other], left[j]) / size
                    for i in range(n):
                        left[other, i] -= slope * left[j, i]
        xx, yy = _dot(left[0], left[0]), _dot(left[1], left[1])
        r[row] = np.nan
        if xx > noise[0] and yy > noise[1]:
            r[row] = min(1.0, max(-1.0, _dot(left[0], left[1]) / np.sqrt(xx * yy)))
    return r
