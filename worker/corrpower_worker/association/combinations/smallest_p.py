"""Several tests as one, by the permutation distribution of their smallest p-value."""

from collections.abc import Sequence

import numpy as np

from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.association.correlation.pearson import Pearson
from corrpower_worker.association.correlation.pearson_permutation import PearsonPermutation
from corrpower_worker.association.correlation.spearman import Spearman
from corrpower_worker.association.kinds import AssociationTest, PermutationTest, shuffle_seconds
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.permutation.engine import PermutationEvidence
from corrpower_worker.permutation.orders import Permutations
from corrpower_worker.permutation.statistic import Statistic

_ANY_LEVEL = Level.of(0.05, None)
_VALUES_AT_ONCE = 2**15


def _permuted_twin(test: AssociationTest) -> AssociationTest:
    """r, of the values or of their ranks, orders the permutations as its p does."""
    if isinstance(test, Pearson | Spearman):
        return PearsonPermutation.model_construct(alternative=test.alternative)
    return test


def permutation_seconds(test: AssociationTest, n: int) -> float:
    if isinstance(twin := _permuted_twin(test), PermutationTest):
        return twin.permutation_seconds(n) + shuffle_seconds(n)
    return test.seconds(n, _ANY_LEVEL) + 2e-7 + 5e-9 * n


class SmallestPEvidence(Evidence):
    """Every permutation gets a p-value from each test, by its rank among all of them. The data's
    smallest is then ranked among the permutations' smallest."""

    resamples = True

    def __init__(self, tests: Sequence[AssociationTest], batch: Batch, wanted: int) -> None:
        seconds = [permutation_seconds(test, batch.n) for test in tests]
        self._batch, self._permutations = batch, Permutations(batch, wanted, sum(seconds))
        self._cheapest_first = np.argsort(seconds)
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
        for part in self._cheapest_first:
            rejected |= self._parts[part].rejects(level, among & self._defined[part] & ~rejected)
        return rejected

    def _complete(self, among: Bools) -> None:
        """Runs all the permutations of those replicates, unless that was done."""
        rows = np.flatnonzero(among & np.isnan(self._pvalues))
        at_once = 1 + _VALUES_AT_ONCE // self._permutations.total
        for top in range(0, len(rows), at_once):
            self._rank(rows[top : top + at_once])

    def _rank(self, rows: Ints) -> None:
        permutations, statistics = self._permutations, self._statistics
        total, size = permutations.total, permutations.total + permutations.extra
        # [test, replicate, permutation]. The data's own come last, unless they are enumerated.
        values = np.empty((len(statistics), len(rows), size))
        values[:, :, total:] = [each.observed[rows, None] for each in statistics]
        for part, start, stop in permutations.tiles(len(rows), 0, total):
            orders = permutations.orders(rows[part], start, stop)
            for own, each in zip(values, statistics, strict=True):
                own[part, start:stop] = each.values(rows[part], orders)
        values[np.isnan(values)] = np.inf  # a permutation without a value counts against rejection
        thresholds = np.array([each.threshold[rows, None] for each in statistics])
        defined = self._defined[:, rows]
        reached = np.where(defined, np.count_nonzero(values >= thresholds, axis=2), size + 1)
        fewest = reached.min(axis=0)
        # No more than `fewest` reach a value that is clearly above the next largest after them.
        next_largest = np.sort(values)[:, np.arange(len(rows)), size - 1 - fewest]
        tolerances = [np.broadcast_to(s.tolerance, self._batch.size)[rows] for s in statistics]
        cut_offs = np.where(defined, next_largest, np.inf)[:, :, None]
        as_strong = (values - np.array(tolerances)[:, :, None] > cut_offs).any(axis=0)
        self._pvalues[rows] = np.where(fewest < size, as_strong.sum(axis=1) / size, 1.0)
        self._smallest[rows] = fewest / size
        signed = np.array([part.statistics[rows] for part in self._parts])
        self._signed[rows] = signed[reached.argmin(axis=0), np.arange(len(rows))]


def _statistic(test: AssociationTest, batch: Batch) -> Statistic:
    if isinstance(test, Spearman):
        x, y = batch.all_ranks.astype(np.float64)
        batch = Batch(x, y, batch.replicates, batch.source)
    twin = _permuted_twin(test)
    return twin.statistic(batch) if isinstance(twin, PermutationTest) else _Surprise(batch, twin)


class _Surprise(Statistic):
    """-ln p of a test that has a formula for p, as a statistic to permute."""

    def __init__(self, batch: Batch, test: AssociationTest) -> None:
        super().__init__(batch)
        self._test = test
        rounding = 0 if test.rank_based else batch.x.rounding + batch.y.rounding
        self.tolerance = 1e-10 + 8 * batch.n * rounding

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
