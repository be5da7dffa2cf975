"""Several tests as one, by the permutation distribution of their smallest p-value."""

from collections.abc import Sequence

import numpy as np

from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Floats, Ints, Positions
from corrpower_worker.association.kinds import AssociationTest, PermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence, KnownPValues
from corrpower_worker.permutation.orders import Permutations
from corrpower_worker.permutation.statistic import Statistic

_ANY_LEVEL = Level.of(0.05, None)


def permutation_seconds(test: AssociationTest, n: int) -> float:
    if isinstance(test, PermutationTest):
        return test.permutation_seconds(n) + 1e-7
    return test.seconds(n, _ANY_LEVEL) + 5e-7 + 5e-9 * n


def smallest_p_evidence(tests: Sequence[AssociationTest], batch: Batch, wanted: int) -> Evidence:
    """Every permutation gets a p-value from each test, by its rank among all of them. The data's
    smallest is then ranked among the permutations' smallest. This cannot stop early."""
    permutations = Permutations(batch, wanted, sum(permutation_seconds(t, batch.n) for t in tests))
    statistics = [
        test.statistic(batch) if isinstance(test, PermutationTest) else _Surprise(batch, test)
        for test in tests
    ]
    found = [statistic.reported for statistic in statistics]
    tolerances = [np.broadcast_to(statistic.tolerance, batch.size) for statistic in statistics]
    total, (smallest, pvalues, signed) = permutations.total, np.full((3, batch.size), np.nan)
    for row in batch.rows:
        # The last column is the data's own; an enumeration holds it a second time.
        values, one = np.empty((len(tests), total + 1)), batch.rows[row : row + 1]
        values[:, total] = [statistic.observed[row] for statistic in statistics]
        for _, start, stop in permutations.tiles(1, 0, total):
            orders = permutations.orders(one, start, stop)
            values[:, start:stop] = [statistic.values(one, orders)[0] for statistic in statistics]
        size = total + permutations.extra
        reached = [
            size - np.sort(own[:size]).searchsorted(own - tolerance[row])
            for own, tolerance in zip(values, tolerances, strict=True)
        ]
        if (defined := ~np.isnan(values[:, total])).any():
            fewest = np.min(np.compress(defined, reached, axis=0), axis=0)
            strongest = np.where(defined, np.array(reached)[:, total], size + 1).argmin()
            signed[row] = found[strongest][row]
            smallest[row] = fewest[total] / size
            pvalues[row] = np.mean(fewest[:size] <= fewest[total])
    return KnownPValues(smallest, pvalues, signed)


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
