"""Intervals that take z = atanh(coefficient) to be normal, with a variance from a formula."""

import numpy as np
from scipy.special import ndtr, ndtri

from corrpower_worker.arrays import Floats
from corrpower_worker.association.intervals.confidence import Confidence
from corrpower_worker.data.batch import Batch


class FisherZ(Confidence):
    def __init__(self, coefficients: Floats, variances: Floats | float) -> None:
        with np.errstate(divide="ignore", invalid="ignore"):
            self._z, self._sd = np.arctanh(coefficients), np.sqrt(variances)

    def limit(self, share: float) -> Floats:
        return np.asarray(np.tanh(self._z + ndtri(share) * self._sd))

    def tails(self, value: float) -> tuple[Floats, Floats]:
        with np.errstate(divide="ignore", invalid="ignore"):
            score = (np.arctanh(value) - self._z) / self._sd
        return ndtr(score), ndtr(-score)


def distribution_free_variance(batch: Batch, r: Floats) -> Floats:
    """Of z, from the sample's moments: [(m40 + 2 m22 + m04) r^2 - 4r (m31 + m13) + 4 m22] over
    4 (1 - r^2)^2 (n - 3). The numerator is a mean square, which is how it is computed."""
    x = batch.x.standardized
    y = np.take_along_axis(batch.y.standardized, batch.pairing, axis=1)
    influence = x * y - r[:, None] / 2 * (x * x + y * y)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.vecdot(influence, influence) / (batch.n * (batch.n - 3) * (1 - r * r) ** 2)
    return np.where(np.abs(r) < 1, variance, np.nan)
