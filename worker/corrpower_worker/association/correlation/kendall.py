import itertools
import math
from functools import cache
from typing import Annotated, Literal

import numpy as np
from scipy.special import ndtr

from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Level, Samples
from corrpower_schema.spec.fields import Choice
from corrpower_schema.truth import Sampling
from corrpower_worker.arrays import Bools, Floats, Positions
from corrpower_worker.association.intervals.bootstrap import Weighted
from corrpower_worker.association.intervals.coefficient import BOOTSTRAPS, CoefficientTest
from corrpower_worker.association.intervals.weighted import weighted_kendall
from corrpower_worker.association.kinds import Findings, sorting_seconds
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence, KnownPValues
from corrpower_worker.kernels.jit import helper, kernel
from corrpower_worker.kernels.prefix_tree import tree_size
from corrpower_worker.kernels.quadrants import count_quadrants

_EXACT_BELOW = 50


class Kendall(CoefficientTest):
    """Kendall's tau-b."""

    name = "kendall"
    title = "Kendall's rank correlation tau-b"
    sources = (literature.KENDALL,)
    rank_based = True
    methods = ("fisher", *BOOTSTRAPS)
    z_variance = "0.437 / (n - 4)"
    fisher_min_n = 5
    method: Annotated[Literal["auto", "asymptotic"], Choice] = "auto"
    """`auto` is exact without ties for n < 50, as in R; `asymptotic` is always the normal test."""

    def exact(self, sampling: Sampling, n: int) -> bool:
        return self.method == "auto" and n < _EXACT_BELOW and not sampling.tied

    def p_value_procedure(self, samples: Samples) -> str:
        normal = "the tie-corrected normal approximation"
        if self.method == "asymptotic" or min(samples.sizes) >= _EXACT_BELOW:
            return normal
        bound = f" below n = {_EXACT_BELOW}" * (max(samples.sizes) >= _EXACT_BELOW)
        return f"exact p-values for untied samples{bound}, and otherwise {normal}"

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        n, x, y = batch.n, batch.x, batch.y
        tied = x.tied | y.tied
        score, tau, variance = _scores(x.below, x.up_to, y.below, y.up_to, batch.pairing, tied)
        score = self.toward_alternative(score)
        tail = ndtr(-score / np.sqrt(variance))
        if self.method == "auto" and n < _EXACT_BELOW:
            discordant = (math.comb(n, 2) - score[~tied].astype(int)) // 2
            tail[~tied] = _inversion_cdf(n)[discordant]
        return KnownPValues(tau, self.from_tail(tail))

    def fisher_variance(self, coefficients: Floats, n: int) -> float:
        return 0.437 / (n - 4)

    def weighted(self, batch: Batch) -> Weighted:
        return weighted_kendall(batch)

    def resample_seconds(self, n: int) -> float:
        return 8e-9 + 4e-10 * n * math.log2(n)

    def seconds(self, n: int, level: Level) -> float:
        return 2 * sorting_seconds(n)


@cache
def _inversion_cdf(n: int) -> Floats:
    """P(at most k inversions), from whole numbers so that a p equal to alpha is equal."""
    ways = [1]
    for size in range(2, n + 1):
        sums = list(itertools.accumulate(ways + [0] * (size - 1)))
        ways = [total - earlier for total, earlier in zip(sums, [0] * size + sums, strict=False)]
    total = math.factorial(n)
    return np.array([count / total for count in itertools.accumulate(ways)])


@helper
def _untied_tuples(below: Positions, up_to: Positions) -> tuple[float, float]:
    """The ordered pairs, and the ordered triples, whose values are not all equal."""
    n = len(below)
    pairs = triples = 0.0
    for i in range(n):
        t = float(up_to[i] - below[i])
        pairs += n - t
        triples += (n - t) * (n + t - 3)
    return pairs, triples


@kernel
def _scores(
    x_below: Positions,
    x_up_to: Positions,
    y_below: Positions,
    y_up_to: Positions,
    pairing: Positions,
    tied: Bools,
) -> tuple[Floats, Floats, Floats]:
    """Concordant less discordant pairs, tau-b, and the exact null variance of the former."""
    rows, n = pairing.shape
    score, tau, variance = np.empty(rows), np.empty(rows), np.empty(rows)
    tree, cells = np.empty(tree_size(n), np.int64), np.empty((7, n), np.int64)
    for row in range(rows):
        ties, total = (x_below[row], y_below[row], y_up_to[row]), 0
        for i in range(count_quadrants(*ties, pairing[row], tied[row], tree, cells)):
            total += cells[2, i] * (cells[3, i] - (cells[0, i] - cells[4, i]))
        x_pairs, x_triples = _untied_tuples(x_below[row], x_up_to[row])
        y_pairs, y_triples = _untied_tuples(y_below[row], y_up_to[row])
        score[row] = total
        tau[row] = min(1.0, max(-1.0, 2 * total / np.sqrt(x_pairs * y_pairs)))
        variance[row] = (x_pairs * y_pairs / 2 + x_triples * y_triples / (9 * (n - 2))) / (
            n * (n - 1.0)
        )
    return score, tau, variance
