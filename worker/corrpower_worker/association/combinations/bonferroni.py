"""Several tests as one, by Bonferroni's rule."""

from collections.abc import Sequence

import numpy as np

from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Bools, Floats
from corrpower_worker.data.evidence import Evidence


class BonferroniEvidence(Evidence):
    """p = min(1, k times the smallest of k p-values). The statistic is the first defined one."""

    def __init__(self, parts: Sequence[Evidence]) -> None:
        self._parts = parts
        self.statistics = parts[0].statistics
        for part in parts[1:]:
            self.statistics = np.where(np.isnan(self.statistics), part.statistics, self.statistics)
        self.resamples = any(part.resamples for part in parts)

    def pvalues(self) -> Floats:
        smallest: Floats = np.fmin.reduce([part.pvalues() for part in self._parts])
        return np.minimum(1.0, len(self._parts) * smallest)

    def signed(self) -> Floats:
        strongest = np.nan_to_num([part.pvalues() for part in self._parts], nan=2).argmin(axis=0)
        return np.asarray(np.choose(strongest, [part.signed() for part in self._parts]))

    def rejects(self, level: Level, among: Bools) -> Bools:
        resampled = sum(part.resamples for part in self._parts)
        each = Level(level.alpha / len(self._parts), level.risk / max(1, resampled))
        rejected = np.zeros_like(among)
        # What a formula has rejected needs no permutations.
        for part in sorted(self._parts, key=lambda part: part.resamples):
            rejected |= part.rejects(each, among & ~rejected & ~np.isnan(part.statistics))
        return rejected
