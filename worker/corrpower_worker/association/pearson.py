from corrpower_schema.declarations import Level
from corrpower_worker.association.base import CorrelationTest, Findings
from corrpower_worker.association.student import StudentEvidence, correlation
from corrpower_worker.batch import Batch
from corrpower_worker.evidence import Evidence


class Pearson(CorrelationTest):
    """Pearson's r, with the t test."""

    name = "pearson"
    of_values = True

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        r = correlation(batch.x.values, batch.y.values)
        return StudentEvidence(self, r, batch.n, batch.n - 2)

    def seconds(self, n: int, level: Level) -> float:
        return 5e-8 + 3e-9 * n
