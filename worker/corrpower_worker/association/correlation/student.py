"""The product-moment correlation, and its t test."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtr, stdtrit

from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Bools, Floats
from corrpower_worker.association.kinds import CorrelationTest
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.kernels.jit import helper, kernel


@helper
def _centred_products(xs: Floats, ys: Floats) -> tuple[float, float, float]:
    n = len(xs)
    sx = sy = xx = yy = xy = 0.0
    for i in range(n):
        sx += xs[i]
        sy += ys[i]
    for i in range(n):
        dx, dy = xs[i] - sx / n, ys[i] - sy / n
        xx += dx * dx
        yy += dy * dy
        xy += dx * dy
    return xx, yy, xy


@helper
def _to_unit_size(values: Floats) -> None:
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    for i in range(len(values)):
        values[i] /= largest


@kernel
def correlation(x: Floats, y: Floats) -> Floats:
    """Pearson's r of each row; NaN where a variable is constant."""
    rows, n = x.shape
    r, xs, ys = np.empty(rows), np.empty(n), np.empty(n)
    for row in range(rows):
        # Taking one of the values off is exact where an offset dwarfs the spread.
        x0, y0 = x[row, 0], y[row, 0]
        for i in range(n):
            xs[i], ys[i] = x[row, i] - x0, y[row, i] - y0
        xx, yy, xy = _centred_products(xs, ys)
        if not (1e-140 < xx < 1e140 and 1e-140 < yy < 1e140):  # xx * yy might be out of range
            _to_unit_size(xs)
            _to_unit_size(ys)
            xx, yy, xy = _centred_products(xs, ys)
        r[row] = xy / np.sqrt(xx * yy)
        if abs(r[row]) > 1 - 5e-16:
            r[row] = np.sign(xy)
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
