from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Floats, Positions
from corrpower_worker.association.correlation.partial import partial_evidence
from corrpower_worker.association.correlation.student import StudentEvidence, correlation
from corrpower_worker.association.intervals.coefficient import BOOTSTRAPS, CoefficientTest
from corrpower_worker.association.kinds import Findings, sorting_seconds
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.kernels.jit import kernel


class Rankit(CoefficientTest):
    """Pearson's test on the normal scores of the ranks."""

    name = "rankit"
    rank_based = True
    controls_covariates = True
    methods = ("fisher", *BOOTSTRAPS)
    title = "Pearson's correlation of rank-based normal (rankit) scores"
    sources = (literature.BISHARA_HITTNER,)

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        if batch.covariates:
            return partial_evidence(self, batch, _scores(batch.n).take)
        x, y, scores = batch.x, batch.y, _scores(batch.n)
        r = correlation(*_paired_scores(scores, x.below, x.up_to, y.below, y.up_to, batch.pairing))
        return StudentEvidence(self, r, batch.n, batch.n - 2)

    def seconds(self, n: int, level: Level) -> float:
        return 1.3 * sorting_seconds(n)


@kernel
def _paired_scores(
    scores: Floats,
    x_below: Positions,
    x_up_to: Positions,
    y_below: Positions,
    y_up_to: Positions,
    pairing: Positions,
) -> tuple[Floats, Floats]:
    x, y = np.empty(pairing.shape), np.empty(pairing.shape)
    for row in range(len(pairing)):
        for i, j in enumerate(pairing[row]):
            x[row, i] = scores[x_below[row, i] + x_up_to[row, i]]
            y[row, i] = scores[y_below[row, j] + y_up_to[row, j]]
    return x, y


@lru_cache(maxsize=8)
def _scores(n: int) -> Floats:
    """The normal quantile of (midrank - 1/2) / n, at place 2 midrank - 1."""
    return np.asarray(ndtri(np.arange(2 * n) / (2 * n)))
