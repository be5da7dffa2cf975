import math

import numpy as np

from corrpower_schema.spec import literature
from corrpower_worker.arrays import EPSILON, Floats, Ints, Positions
from corrpower_worker.association.kinds import RankPermutationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.kernels.jit import helper, kernel
from corrpower_worker.kernels.prefix_tree import add_at, sum_below, tree_size
from corrpower_worker.permutation.statistic import Statistic


class TauStar(RankPermutationTest):
    """Bergsma and Dassios's sign covariance t*."""

    name = "taustar"
    title = "the Bergsma-Dassios sign covariance test"
    sources = (literature.BERGSMA_DASSIOS,)
    coefficient_range = (-1 / 3, 2 / 3)

    @property
    def min_n(self) -> int:
        return 4

    def statistic(self, batch: Batch) -> Statistic:
        return _SignCovariance(batch)


class _SignCovariance(Statistic):
    """(2 concordant - discordant) / (3 C(n, 4)), counting the sets of four points that split
    two and two in both variables. They are concordant if the two splits agree."""

    rank_based = True

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.tolerance = batch.n * EPSILON

    def values(self, rows: Ints, orders: Positions) -> Floats:
        x, y = self.batch.x, self.batch.y
        quadruples = float(math.comb(self.batch.n, 4))
        tied = x.tied[rows] | y.tied[rows]
        if not tied.any():
            return _concordant(orders) / quadruples - 1 / 3
        values = np.empty(orders.shape[:2])
        values[tied] = _tied_scores(x.up_to, y.below, rows[tied], orders[tied]) / (3 * quadruples)
        values[~tied] = _concordant(orders[~tied]) / quadruples - 1 / 3
        return values


@helper
def _pairs(count: float) -> float:
    return count * (count - 1) / 2


@kernel
def _concordant(orders: Positions) -> Floats:
    """Counts concordant sets without ties, in one sweep along x.

    Let point k be the third of a set from the left, and L(v) the number of points before k with
    a y below v. With a later point l it completes C(L(min y), 2) + C(k - L(max y), 2) sets. Summed
    over l this needs the total of L^2, which is updated as k advances, and sums of L above and
    below y_k. Those follow from the count and the sum of the earlier y below y_k, because
    L(y_l) is y_l less the rank of l among the points not yet passed.
    """
    n = orders.shape[2]
    result, tree = np.empty(orders.shape[:2]), np.empty(tree_size(n), np.int64)
    bits = 22  # a tree element holds the count in these low bits, and the sum above them
    for r in range(orders.shape[0]):
        for b in range(orders.shape[1]):
            tree.fill(0)
            total = squares = 0.0
            crossings = 0  # the sum of L over the points not yet passed
            for k in range(n):
                y = int(orders[r, b, k])
                packed = sum_below(tree, n, y)
                add_at(tree, n, y, (y << bits) + 1)
                before = packed & ((1 << bits) - 1)
                lower = y - before
                higher = n - 1 - k - lower
                sum_lower = (y * (y - 1) - lower * (lower - 1)) // 2 - (packed >> bits)
                sum_higher = crossings - before - sum_lower
                squares -= before * before
                total += (_pairs(before) + _pairs(k)) * higher + _pairs(k - before) * lower
                total += (squares - sum_lower - (2.0 * k - 1) * sum_higher) / 2
                squares += 2 * sum_higher + higher
                crossings += higher - before
            result[r, b] = total
    return result


# A node of the tree below describes a stretch of y values, whose points are each left (L) or
# right (R) of a cut in x. A set of four scores 2 as LL|RR or RR|LL and -1 as LR|LR, where |
# stands for a strict step up in y. The fields are the numbers of L and R; the steps L|L, L|R, R|L
# and R|R; what one more L or R from below, or from above, would score with three points of the
# stretch; and the score of the sets wholly inside it.
_L, _R, _LL, _LR, _RL, _RR, _UNDER_L, _UNDER_R, _OVER_L, _OVER_R, _SCORE = range(11)


@helper
def _join(tree: Floats, node: int) -> None:
    low, high, both = tree[2 * node], tree[2 * node + 1], tree[node]
    l0, r0, l1, r1 = low[_L], low[_R], high[_L], high[_R]
    both[_SCORE] = (
        low[_SCORE]
        + high[_SCORE]
        + l0 * high[_UNDER_L]
        + r0 * high[_UNDER_R]
        + l1 * low[_OVER_L]
        + r1 * low[_OVER_R]
        + 2 * (_pairs(l0) * _pairs(r1) + _pairs(r0) * _pairs(l1))
        - l0 * r0 * l1 * r1
    )
    both[_UNDER_L] = (
        low[_UNDER_L]
        + high[_UNDER_L]
        + r1 * (2 * low[_LR] - low[_RL] + l0 * (r1 - 1) - r0 * l1)
        - l1 * low[_RR]
    )
    both[_UNDER_R] = (
        low[_UNDER_R]
        + high[_UNDER_R]
        + l1 * (2 * low[_RL] - low[_LR] + r0 * (l1 - 1) - l0 * r1)
        - r1 * low[_LL]
    )
    both[_OVER_L] = (
        low[_OVER_L]
        + high[_OVER_L]
        + r0 * (2 * high[_RL] - high[_LR] + l1 * (r0 - 1) - l0 * r1)
        - l0 * high[_RR]
    )
    both[_OVER_R] = (
        low[_OVER_R]
        + high[_OVER_R]
        + l0 * (2 * high[_LR] - high[_RL] + r1 * (l0 - 1) - r0 * l1)
        - r0 * high[_LL]
    )
    both[_LL] = low[_LL] + high[_LL] + l0 * l1
    both[_LR] = low[_LR] + high[_LR] + l0 * r1
    both[_RL] = low[_RL] + high[_RL] + r0 * l1
    both[_RR] = low[_RR] + high[_RR] + r0 * r1
    both[_L], both[_R] = l0 + l1, r0 + r1


@helper
def _change(tree: Floats, leaves: Ints, order: Positions, side: int, step: float) -> float:
    """Adds `step` to one side for each point in `order`, and returns the new total score."""
    first_leaf = len(tree) // 2
    rebuild = len(order) * 4 > first_leaf
    for place in order:
        node = leaves[place]
        tree[node, side] += step
        while node > 1 and not rebuild:
            node >>= 1
            _join(tree, node)
    if rebuild:
        for node in range(first_leaf - 1, 0, -1):
            _join(tree, node)
    return float(tree[1, _SCORE])


@kernel
def _tied_scores(x_up_to: Positions, y_below: Positions, rows: Ints, orders: Positions) -> Floats:
    """2 concordant - discordant with any ties, in O(n log n).

    Each set is counted at the smaller x of its right pair: the sets that vanish from the tree
    when the points with that x leave the right side.
    """
    n = orders.shape[2]
    result, leaves = np.empty(orders.shape[:2]), np.empty(n, np.int64)
    for r, row in enumerate(rows):
        distinct = 0
        for i in range(n):
            distinct += y_below[row, i] == i
            leaves[i] = distinct - 1
        first_leaf = 2
        while first_leaf < distinct:
            first_leaf *= 2
        leaves += first_leaf
        tree = np.empty((2 * first_leaf, 11))
        for b in range(orders.shape[1]):
            tree.fill(0.0)
            order = orders[r, b]
            total, start = _change(tree, leaves, order, _R, 1.0), 0
            while start < n:
                group = order[start : x_up_to[row, start]]
                total -= _change(tree, leaves, group, _R, -1.0)
                total += _change(tree, leaves, group, _L, 1.0)
                start += len(group)
            result[r, b] = total
    return result
