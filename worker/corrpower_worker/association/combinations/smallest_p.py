"""Several tests as one, by the permutation distribution of their smallest p-value."""

from collections.abc import Sequence

import numpy as np

from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.association.correlation.pearson import Pearson
from corrpower_worker.association.correlation.pearson_permutation import PearsonPermutation
from corrpower_worker.association.kinds import AssociationTest, PermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.permutation.engine import PermutationEvidence
from corrpower_worker.permutation.orders import Permutations
from corrpower_worker.permutation.statistic import Statistic

_ANY_LEVEL = Level.of(0.05, None)


def permutation_seconds(test: AssociationTest, n: int) -> float:
    if isinstance(test, PermutationTest):
        return test.permutation_seconds(n) + 1e-7
    return test.seconds(n, _ANY_LEVEL) + 5e-7 + 5e-9 * n


class SmallestPEvidence(Evidence):
    """Every permutation gets a p-value from each test, by its rank among all of them. The data's
    smallest is then ranked among the permutations' smallest."""

    resamples = True

    def __init__(self, tests: Sequence[AssociationTest], batch: Batch, wanted: int) -> None:
        seconds = sum(permutation_seconds(test, batch.n) for test in tests)
        self._batch, self._permutations = batch, Permutations(batch, wanted, seconds)
        self._statistics = [_statistic(test, batch) for test in tests]
        self._parts = [
            PermutationEvidence(statistic, self._permutations, pooling=False)
            for statistic in self._statistics
        ]
        self._defined: Bools = ~np.isnan([statistic.observed for statistic in self._statistics])
        self._smallest, self._pvalues, self._signed = np.full((3, batch.size), np.nan)

    @property
    def statistics(self) -> Floats:  # type: ignore[override]
        self._complete(self.defined())
        return np.asarray(self._smallest)

    def defined(self) -> Bools:
        return np.asarray(self._defined.any(axis=0))

    def pvalues(self) -> Floats:
        self._complete(self.defined())
        return np.asarray(self._pvalues)

    def signed(self) -> Floats:
        """That of the strongest test, which need not be known where all agree."""
        signs = np.sign([part.statistics for part in self._parts])
        self._complete(disputed := (signs != signs[0]).any(axis=0) & self.defined())
        return np.asarray(np.where(disputed, self._signed, signs[0]))

    def rejects(self, level: Level, among: Bools) -> Bools:
        """p lies between the smallest of the k p-values and k times that. Both can stop early."""
        k, risk = len(self._parts), level.risk / len(self._parts)
        possible = self._any_rejects(Level(level.alpha, risk), among)
        certain = self._any_rejects(Level(level.alpha / k, risk), possible)
        self._complete(between := possible & ~certain)
        return np.asarray(certain | (between & (self._pvalues <= float(level.alpha))))

    def _any_rejects(self, level: Level, among: Bools) -> Bools:
        rejected = np.zeros_like(among)
        for part, defined in zip(self._parts, self._defined, strict=True):
            rejected |= part.rejects(level, among & defined & ~rejected)
        return rejected

    def _complete(self, among: Bools) -> None:
        """Runs all the permutations of those replicates, unless that was done."""
        batch, permutations, statistics = self._batch, self._permutations, self._statistics
        tolerances = [np.broadcast_to(statistic.tolerance, batch.size) for statistic in statistics]
        total, size = permutations.total, permutations.total + permutations.extra
        for row in np.flatnonzero(among & np.isnan(self._pvalues)):
            # The last column is the data's own; an enumeration holds it a second time.
            values, one = np.empty((len(statistics), total + 1)), batch.rows[row : row + 1]
            values[:, total] = [statistic.observed[row] for statistic in statistics]
            for _, start, stop in permutations.tiles(1, 0, total):
                orders = permutations.orders(one, start, stop)
                values[:, start:stop] = [each.values(one, orders)[0] for each in statistics]
            reached = np.empty(values.shape, np.int64)
            for own, counts, tolerance in zip(values, reached, tolerances, strict=True):
                order = own.argsort()  # searching in order is several times faster
                ordered = own[order]
                counts[order] = size - ordered[order < size].searchsorted(ordered - tolerance[row])
            reached[~self._defined[:, row]] = size + 1
            fewest = reached.min(axis=0)
            self._signed[row] = self._parts[reached[:, total].argmin()].statistics[row]
            self._smallest[row] = fewest[total] / size
            self._pvalues[row] = np.count_nonzero(fewest[:size] <= fewest[total]) / size


def _statistic(test: AssociationTest, batch: Batch) -> Statistic:
    if type(test) is Pearson:  # r orders the permutations as its p does
        test = PearsonPermutation.model_construct(alternative=test.alternative)
    return test.statistic(batch) if isinstance(test, PermutationTest) else _Surprise(batch, test)


class _Surprise(Statistic):
    """-ln p of a test that has a formula for p, as a statistic to permute."""

    def __init__(self, batch: Batch, test: AssociationTest) -> None:
        super().__init__(batch)
        self._test = test
        self.tolerance = 1e-10 + 8 * batch.n * (batch.x.rounding + batch.y.rounding)

    @property
    def reported(self) -> Floats:
        return self._test.examine(self.batch, {}).statistics

    def values(self, rows: Ints, orders: Positions) -> Floats:
        batch, (_, count, n) = self.batch, orders.shape
        x = np.repeat(batch.x.sorted[rows], count, axis=0)
        y = batch.y.sorted.take(orders + rows[:, None, None] * n).reshape(-1, n)
        permuted = Batch(x, y, np.repeat(batch.replicates[rows], count), batch.source)
        pvalues = np.nan_to_num(self._test.examine(permuted, {}).pvalues(), nan=1.0)
        return np.asarray(-np.log(np.maximum(pvalues, 1e-300)).reshape(-1, count))
