import math
from functools import cache
from typing import Annotated, Literal

import numpy as np
from scipy.special import ndtr

from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Level, Samples
from corrpower_schema.spec.fields import Choice
from corrpower_schema.truth import Sampling
from corrpower_worker.arrays import Floats, Positions
from corrpower_worker.association.correlation.partial import partial_evidence
from corrpower_worker.association.correlation.student import StudentEvidence
from corrpower_worker.association.intervals.bootstrap import Weighted
from corrpower_worker.association.intervals.coefficient import BOOTSTRAPS, CoefficientTest
from corrpower_worker.association.intervals.weighted import weighted_spearman
from corrpower_worker.association.kinds import Findings, sorting_seconds
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence, KnownPValues
from corrpower_worker.kernels.jit import kernel

_EXACT_UP_TO = 9
_EDGEWORTH_UP_TO = 1290


class Spearman(CoefficientTest):
    """Spearman's rank correlation."""

    name = "spearman"
    title = "Spearman's rank correlation"
    sources = (literature.SPEARMAN, literature.BEST_ROBERTS)
    rank_based = True
    controls_covariates = True
    methods = ("fisher", *BOOTSTRAPS)
    z_variance = "(1 + r^2 / 2) / (n - 3)"
    method: Annotated[Literal["auto", "asymptotic"], Choice] = "auto"
    """`auto` is exact or nearly so without ties, as in R; `asymptotic` is always the t test."""

    def exact(self, sampling: Sampling, n: int) -> bool:
        plain = not (sampling.tied or sampling.covariates)
        return self.method == "auto" and n <= _EXACT_UP_TO and plain

    def p_value_procedure(self, samples: Samples) -> str:
        student, sizes = super().p_value_procedure(samples), samples.sizes
        if self.method == "asymptotic" or samples.covariates or min(sizes) > _EDGEWORTH_UP_TO:
            return student
        ranges = {
            "exact p-values": (0, _EXACT_UP_TO),
            "an Edgeworth series (Best & Roberts, 1975)": (_EXACT_UP_TO, _EDGEWORTH_UP_TO),
        }
        untied = [
            f"{method} for untied samples" + f" up to n = {most:,}" * (max(sizes) > most)
            for method, (beyond, most) in ranges.items()
            if any(beyond < n <= most for n in sizes)
        ]
        return f"{', '.join(untied)}, and otherwise {student}"

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        if batch.covariates:
            return partial_evidence(self, batch, lambda ranks: ranks.astype(np.float64))
        n, x, y = batch.n, batch.x, batch.y
        rho = _rank_correlation(x.below, x.up_to, y.below, y.up_to, batch.pairing)
        tied = x.tied | y.tied
        if self.method == "asymptotic" or n > _EDGEWORTH_UP_TO or tied.all():
            return StudentEvidence(self, rho, n, n - 2)
        # The sum of squared rank differences that lies as far into the upper tail.
        s = np.rint((1 + self.toward_alternative(rho)) * (n**3 - n) / 6)
        tail = _exact_tails(n)[s.astype(int)] if n <= _EXACT_UP_TO else _edgeworth_tail(s, n)
        pvalues = self.from_tail(tail)
        if tied.any():  # a t tail is slow, and small samples have few distinct coefficients
            distinct = np.unique(rho[tied])
            tails = StudentEvidence(self, distinct, n, n - 2).pvalues()
            pvalues[tied] = tails[distinct.searchsorted(rho[tied])]
        return KnownPValues(rho, pvalues)

    def fisher_variance(self, coefficients: Floats, n: int) -> Floats:
        return (1 + coefficients**2 / 2) / (n - 3)

    def weighted(self, batch: Batch) -> Weighted:
        return weighted_spearman(batch)

    def resample_seconds(self, n: int) -> float:
        return 8e-9 + 1e-9 * n

    def seconds(self, n: int, level: Level) -> float:
        return sorting_seconds(n)


@kernel
def _rank_correlation(
    x_below: Positions,
    x_up_to: Positions,
    y_below: Positions,
    y_up_to: Positions,
    pairing: Positions,
) -> Floats:
    rows, n = pairing.shape
    rho = np.empty(rows)
    for row in range(rows):
        xx = yy = xy = 0.0
        for i in range(n):
            j = pairing[row, i]
            # Twice the midrank, less its mean.
            dx = float(np.int64(x_below[row, i] + x_up_to[row, i]) - n)
            dy = float(np.int64(y_below[row, j] + y_up_to[row, j]) - n)
            xx += dx * dx
            yy += dy * dy
            xy += dx * dy
        rho[row] = min(1.0, max(-1.0, xy / np.sqrt(xx * yy)))
    return rho


@cache
def _exact_tails(n: int) -> Floats:
    """P(S >= s) for each s, by counting the ways to give out each subset of the ranks."""
    ways = np.zeros((2**n, (n**3 - n) // 3 + 1), np.int64)
    ways[0, 0] = 1
    for used in range(2**n):
        for rank in range(n):
            if not used >> rank & 1:
                square = (rank - used.bit_count()) ** 2
                ways[used | 1 << rank, square:] += ways[used, : ways.shape[1] - square]
    return np.asarray(np.cumsum(ways[-1, ::-1])[::-1] / math.factorial(n))


def _edgeworth_tail(s: Floats, n: int) -> Floats:
    """P(S >= s) by the series of Best and Roberts (1975), algorithm AS 89."""
    z = ((s - 1) / ((n**3 - n) / 6) - 1) * math.sqrt(n - 1)
    b, w = 1 / n, z * z
    coefficients = [
        -0.00046 * b**2,
        0.0131 * b**2,
        b * (0.0072 - 0.0831 * b),
        -b * (0.0879 + 0.0151 * b),
        -0.0758 + 0.1033 * b + 0.3932 * b**2,
        0.2274 + 0.2531 * b + 0.1745 * b**2,
    ]
    tail: Floats = np.clip(ndtr(-z) + z * b * np.exp(-w / 2) * np.polyval(coefficients, w), 0, 1)
    return tail
