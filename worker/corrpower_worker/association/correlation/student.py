"""The product-moment correlation, and its t test."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtr, stdtrit

from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Bools, Floats
from corrpower_worker.association.kinds import CorrelationTest
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.product_moment import shifted_correlation


@kernel
def correlation(x: Floats, y: Floats) -> Floats:
    """Pearson's r of each row; NaN where a variable is constant."""
    rows, n = x.shape
    r, xs, ys = np.empty(rows), np.empty(n), np.empty(n)
    for row in range(rows):
        x0, y0 = x[row, 0], y[row, 0]
        for i in range(n):
            xs[i], ys[i] = x[row, i] - x0, y[row, i] - y0
        r[row] = shifted_correlation(xs, ys)
    return r


@dataclass
class StudentEvidence(Evidence):
    """t = r sqrt((n - 2) / (1 - r^2)), referred to Student's distribution."""

    test: CorrelationTest
    statistics: Floats
    n: int
    df: int = field()

    def _scores(self) -> Floats:
        r = self.test.toward_alternative(self.statistics)
        with np.errstate(divide="ignore"):
            return r * np.sqrt((self.n - 2) / ((1 - r) * (1 + r)))

    def pvalues(self) -> Floats:
        return self.test.from_tail(stdtr(self.df, -self._scores()))

    def rejects(self, level: Level, among: Bools) -> Bools:
        # One quantile is far cheaper than a tail for each replicate.
        tails = 2 if self.test.alternative == "two_sided" else 1
        critical = -float(stdtrit(self.df, float(level.alpha) / tails))
        scores = self._scores()
        if (np.abs(scores - critical) < 1e-9).any():
            return super().rejects(level, among)
        return among & (scores > critical)
