"""Counts the permutations that reach the observed statistic, for a p-value or just a decision."""

import itertools
import math
from functools import cached_property, lru_cache

import numpy as np

from corrpower_schema.declarations import Level
from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.evidence import Evidence
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import LANES
from corrpower_worker.kernels.streams import shuffles, stream_values
from corrpower_worker.permutation import stopping
from corrpower_worker.permutation.pool import pooled_values
from corrpower_worker.permutation.statistic import Statistic

# One kernel call stays in the cache, and returns soon enough for Ctrl-C.
_POSITIONS_PER_CALL = 2**18
_SECONDS_PER_CALL = 0.1


def enumerates(n: int, permutations: int) -> bool:
    return n < 20 and math.factorial(n) <= permutations


@lru_cache(maxsize=8)
def all_orders(n: int) -> Positions:
    return np.array(list(itertools.permutations(range(n))), np.uint32)


@kernel
def _row_counts(flags: Bools) -> Ints:
    counts = np.zeros(len(flags), np.int64)
    for row in range(len(flags)):
        counts[row] = np.count_nonzero(flags[row])
    return counts


class PermutationEvidence(Evidence):
    def __init__(self, statistic: Statistic, permutations: int, seconds_each: float) -> None:
        self._statistic, self._batch = statistic, statistic.batch
        n = self._batch.n
        self._enumerated = enumerates(n, permutations)
        self._total = math.factorial(n) if self._enumerated else permutations
        # Random permutations are joined by the observed one; an enumeration holds it already.
        self._observed = 0 if self._enumerated else 1
        per_call = max(1, int(min(_POSITIONS_PER_CALL / n, _SECONDS_PER_CALL / seconds_each)))
        self._per_call = per_call - per_call % LANES or per_call
        self.statistics = statistic.reported

    def pvalues(self) -> Floats:
        reached = self._count(self._batch.rows, 0, self._total, pooled=False)
        return (reached + self._observed) / (self._total + self._observed)

    def rejects(self, level: Level, among: Bools) -> Bools:
        allowed = math.floor(level.alpha * (self._total + self._observed)) - self._observed
        rejected = np.zeros(self._batch.size, np.bool_)
        if allowed < 0:
            return rejected
        # An enumeration is not in random order, so it can only be curtailed.
        risk = 0.0 if self._enumerated else level.risk
        if risk > 0:
            rejected = among & self._statistic.certified(risk, self._total, allowed)
        undecided = among & ~rejected
        if risk > 0 and self._statistic.rank_based:
            untied = ~(self._batch.x.tied | self._batch.y.tied)
            rejected[self._walk(undecided & untied, allowed, risk, pooled=True)] = True
            undecided &= ~untied
        rejected[self._walk(undecided, allowed, risk, pooled=False)] = True
        return rejected

    @cached_property
    def _steps(self) -> dict[tuple[int, bool], Ints]:
        """The count within each step, or -1 if not yet needed. All levels share these."""
        return {}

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
        width = min(stop - start, self._per_call)
        height = self._per_call // width
        for top in range(0, len(rows), height):
            for left in range(start, stop, width):
                self._batch.source.checkpoint()
                some = rows[top : top + height]
                reaches = self._reaches(some, left, min(left + width, stop), pooled)
                counts[top : top + height] += _row_counts(reaches)
        return counts

    def _reaches(self, rows: Ints, start: int, stop: int, pooled: bool) -> Bools:
        statistic, n = self._statistic, self._batch.n
        if self._enumerated:
            return statistic.reaches(rows, np.tile(all_orders(n)[start:stop], (len(rows), 1, 1)))
        draws = stream_values(self._batch.keys[rows], start, stop)
        if pooled:
            return pooled_values(statistic, rows, draws) >= statistic.threshold[rows, None]
        return statistic.reaches(rows, shuffles(draws, n))
