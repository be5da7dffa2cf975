from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Level
from corrpower_schema.truth import Sampling
from corrpower_worker.association.correlation.partial import partial_evidence
from corrpower_worker.association.correlation.student import StudentEvidence, correlation
from corrpower_worker.association.intervals.bootstrap import Weighted
from corrpower_worker.association.intervals.coefficient import BOOTSTRAPS, CoefficientTest
from corrpower_worker.association.intervals.weighted import weighted_pearson
from corrpower_worker.association.kinds import Findings
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence


class Pearson(CoefficientTest):
    """Pearson's r, with the t test."""

    name = "pearson"
    title = "Pearson's product-moment correlation"
    sources = (literature.PEARSON,)
    of_values = True
    controls_covariates = True
    methods = ("fisher", "adf", *BOOTSTRAPS)

    def exact(self, sampling: Sampling, n: int) -> bool:
        return sampling.normal

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        if batch.covariates:
            return partial_evidence(self, batch)
        r = correlation(batch.x.values, batch.y.values)
        return StudentEvidence(self, r, batch.n, batch.n - 2)

    def weighted(self, batch: Batch) -> Weighted:
        return weighted_pearson(batch)

    def resample_seconds(self, n: int) -> float:
        return 8e-9 + 3e-10 * n

    def seconds(self, n: int, level: Level) -> float:
        return 2e-8 + 1e-9 * n
