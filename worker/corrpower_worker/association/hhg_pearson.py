from fractions import Fraction

from corrpower_schema.declarations import Level
from corrpower_worker.association.base import Findings, ResamplingTest
from corrpower_worker.association.bonferroni import BonferroniEvidence
from corrpower_worker.association.hhg import Hhg
from corrpower_worker.association.pearson import Pearson
from corrpower_worker.batch import Batch
from corrpower_worker.evidence import Evidence


class HhgPearson(ResamplingTest):
    """HHG and Pearson's test, each at half of alpha."""

    name = "hhg_pearson"
    quadratic = True

    @property
    def _hhg(self) -> Hhg:
        return Hhg(permutations=self.permutations)

    @property
    def min_n(self) -> int:
        return self._hhg.min_n

    def fewest_permutations(self, alpha: Fraction) -> int:
        return super().fewest_permutations(alpha / 2)

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        return BonferroniEvidence([part.examine(batch, known) for part in (self._hhg, Pearson())])

    def seconds(self, n: int, level: Level) -> float:
        return self._hhg.seconds(n, level)
