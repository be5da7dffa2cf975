"""Counts the permutations that reach the observed statistic, for a p-value or just a decision."""

import itertools
import math

import numpy as np

from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Bools, Floats, Ints
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.permutation import stopping
from corrpower_worker.permutation.orders import Permutations
from corrpower_worker.permutation.pool import pooled_values
from corrpower_worker.permutation.statistic import Statistic


@kernel
def _row_counts(flags: Bools) -> Ints:
    counts = np.zeros(len(flags), np.int64)
    for row in range(len(flags)):
        for column in range(flags.shape[1]):
            counts[row] += flags[row, column]
    return counts


class PermutationEvidence(Evidence):
    resamples = True

    def __init__(
        self, statistic: Statistic, permutations: Permutations, pooling: bool = True
    ) -> None:
        self._pooling = pooling and statistic.rank_based
        self._statistic, self._batch = statistic, statistic.batch
        self._permutations, self._total = permutations, permutations.total
        self._steps: dict[tuple[int, bool], Ints] = {}
        """The count within each step, or -1 if not yet needed. All levels share these."""
        self.statistics = statistic.reported

    def pvalues(self) -> Floats:
        reached = self._count(self._batch.rows, 0, self._total, pooled=False)
        extra = self._permutations.extra
        return np.where(
            np.isnan(self.statistics), np.nan, (reached + extra) / (self._total + extra)
        )

    def rejects(self, level: Level, among: Bools) -> Bools:
        extra = self._permutations.extra
        allowed = math.floor(level.alpha * (self._total + extra)) - extra
        rejected = np.zeros(self._batch.size, np.bool_)
        if allowed < 0:
            return rejected
        # An enumeration is not in random order, so it can only be curtailed.
        risk = 0.0 if self._permutations.enumerated else level.risk
        if risk > 0:
            rejected = among & self._statistic.certified(risk, self._total, allowed)
        undecided = among & ~rejected
        if risk > 0 and self._pooling:
            untied = ~(self._batch.x.tied | self._batch.y.tied)
            rejected[self._walk(undecided & untied, allowed, risk, pooled=True)] = True
            undecided &= ~untied
        rejected[self._walk(undecided, allowed, risk, pooled=False)] = True
        return rejected

    def _walk(self, among: Bools, allowed: int, risk: float, pooled: bool) -> Ints:
        """Takes the replicates from look to look, and returns those that stop with a rejection."""
        bounds = stopping.bounds(self._total, allowed, risk)
        rows = np.flatnonzero(among)
        reached = np.zeros(len(rows), np.int64)
        rejected = [rows[:0]]
        steps = itertools.pairwise((0, *stopping.looks(self._total)))
        for (start, stop), reject, retain in zip(steps, bounds.reject, bounds.retain, strict=True):
            if not len(rows):
                break
            if (step := self._steps.get((start, pooled))) is None:
                step = self._steps[start, pooled] = np.full(self._batch.size, -1)
            new = rows[step[rows] < 0]
            step[new] = self._count(new, start, stop, pooled)
            reached += step[rows]
            rejected.append(rows[reached <= reject])
            going = (reached > reject) & (reached < retain)
            rows, reached = rows[going], reached[going]
        return np.concatenate(rejected)

    def _count(self, rows: Ints, start: int, stop: int, pooled: bool) -> Ints:
        """How many of permutations `start` up to `stop` reach the observed statistic."""
        counts = np.zeros(len(rows), np.int64)
        statistic, permutations = self._statistic, self._permutations
        for part, left, right in permutations.tiles(len(rows), start, stop):
            some = rows[part]
            if pooled:
                values = pooled_values(statistic, some, permutations.draws(some, left, right))
                counts[part] += _row_counts(values >= statistic.threshold[some, None])
            else:
                counts[part] += _row_counts(
                    statistic.reaches(some, permutations.orders(some, left, right))
                )
        return counts
