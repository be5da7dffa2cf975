from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from corrpower_schema.errors import InputError
from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Level
from corrpower_schema.spec.fields import Choice
from corrpower_worker.arrays import EPSILON, Bools, Floats, Ints, Positions
from corrpower_worker.association.independence.hoeffding_limit import limiting_tail
from corrpower_worker.association.kinds import Findings, RankPermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence, KnownPValues
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.prefix_tree import tree_size
from corrpower_worker.kernels.quadrants import count_quadrants
from corrpower_worker.kernels.simd import at
from corrpower_worker.permutation.statistic import Statistic


class Hoeffding(RankPermutationTest):
    """Hoeffding's D, times 30."""

    name = "hoeffding"
    title = "Hoeffding's D test"
    sources = (literature.HOEFFDING,)
    coefficient_range = (-1.0, 1.0)
    method: Annotated[Literal["permutation", "asymptotic"], Choice] = "permutation"
    """`asymptotic` is what R's Hmisc does; it rejects too often in small samples."""

    def procedure(self) -> list[str]:
        return self._permuting() or ["p-values from its asymptotic null distribution"]

    @model_validator(mode="after")
    def _asymptotic_has_no_permutations(self) -> Self:
        if self.method == "asymptotic" and self.permutations:
            raise InputError("the asymptotic method uses no permutations", "permutations")
        return self

    @property
    def min_n(self) -> int:
        return 5

    def with_default_permutations(self, permutations: int) -> Self:
        if self.method == "asymptotic":
            return self
        return super().with_default_permutations(permutations)

    def statistic(self, batch: Batch) -> Statistic:
        return _D(batch)

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        if self.method == "permutation":
            return super().evidence(batch, known)
        d = self.statistic(batch).observed
        return KnownPValues(d, limiting_tail(np.pi**4 / 60 * batch.n * d + np.pi**4 / 72))

    def seconds(self, n: int, level: Level) -> float:
        return self.setup_seconds(n) if self.method == "asymptotic" else super().seconds(n, level)


class _D(Statistic):
    rank_based = True

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.tolerance = 30 * batch.n * EPSILON

    def values(self, rows: Ints, orders: Positions) -> Floats:
        x, y = self.batch.x, self.batch.y
        return _d(x.below, x.up_to, y.below, y.up_to, x.tied | y.tied, rows, orders)


@kernel
def _d(
    x_below: Positions,
    x_up_to: Positions,
    y_below: Positions,
    y_up_to: Positions,
    tied: Bools,
    rows: Ints,
    orders: Positions,
) -> Floats:
    """30 sum_i [r(r-1)s(s-1) - 2(n-2)(r-1)(s-1)q + (n-2)(n-3)q(q-1)] / (n(n-1)...(n-4)).

    r, s and q count the other points below point i in x, in y and in both; a tie counts a half.
    """
    n = orders.shape[2]
    m = float(n)
    scale = 30 / (m * (m - 1) * (m - 2) * (m - 3) * (m - 4))
    result = np.empty(orders.shape[:2])
    tree, cells = np.empty(tree_size(n), np.int64), np.empty((7, n), np.int64)
    for k, row in enumerate(rows):
        for b in range(orders.shape[1]):
            ties, total = (x_below[row], y_below[row], y_up_to[row]), 0.0
            for i in range(count_quadrants(*ties, orders[k, b], tied[row], tree, cells)):
                r = (cells[0, i] + at(x_up_to[row], cells[0, i]) - 1) / 2
                s = (cells[1, i] + at(y_up_to[row], cells[1, i]) - 1) / 2
                q = (cells[3, i] + cells[4, i] + cells[5, i] + cells[6, i] - 1) / 4
                term = (r - 1) * (s - 1) * (r * s - 2 * (m - 2) * q)
                total += cells[2, i] * (term + (m - 2) * (m - 3) * q * (q - 1))
            result[k, b] = total * scale
    return result
