"""HHG with one centre to each lane of a vector.

List the other points by their x distance from a centre, and note the rank of each one's y
distance. A point's table follows from two counts of the points that are farther in y: those as
near in x (`near`) and those farther in x too (`far`). The two have a known sum, so only the
shorter side of the list is counted. The work is cubic, but so wide that it wins up to about
n = 1,500; beyond, or with long runs of ties, a prefix tree counts for one centre at a time.
"""

from typing import Any

import numpy as np

from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.association.hhg import screen
from corrpower_worker.association.hhg.neighbours import (
    BYTES_UP_TO,
    list_neighbours,
    rank_neighbours,
    small_zeros,
    untied_ends,
)
from corrpower_worker.association.hhg.scores import distance_rounding, entropy_table
from corrpower_worker.kernels import byte_shuffle
from corrpower_worker.kernels.hhg_tables import Small, count_farther, sum_scores, table_score
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import LANES, at, load, store

TREE_SECONDS = 8e-9


def lane_seconds(n: int, run: Any) -> Any:
    """For one pair of points, where x has a run of so many ties."""
    if n <= BYTES_UP_TO:
        return np.where(run > 1, 2e-9 + 2e-11 * run, 4e-10 + 2e-12 * n)
    return np.minimum(2e-9 + 3.5e-12 * n + 4e-11 * (run - 1), TREE_SECONDS)


class Lanes:
    def __init__(self, x: Floats, y: Floats) -> None:
        rows, n = x.shape
        self._table, self._unit = entropy_table(n)
        self._nearest, self._y_ranks = small_zeros(rows, n), small_zeros(rows, n)
        y_rounding = distance_rounding(y)
        y_runs = list_neighbours(y, y_rounding, self._nearest)
        margins = rank_neighbours(y, y_rounding, self._nearest, self._table, False, self._y_ranks)
        x_rounding = distance_rounding(x)
        self._runs = list_neighbours(x, x_rounding, self._nearest)
        if self._runs.max() > 1:
            self._ends = small_zeros(rows, n)
            margins += rank_neighbours(x, x_rounding, self._nearest, self._table, True, self._ends)
        else:
            self._ends = untied_ends(n)
            margins += 2 * n * self._table[: n - 1].sum()
        self._constant = n * (n - 1) * self._table[n - 2] - margins
        self.untied: Bools = (self._runs == 1) & (y_runs == 1)
        self._shuffles = n <= BYTES_UP_TO and byte_shuffle.available()
        if self._shuffles:
            screen.encode_rows(self._y_ranks)

    def values(self, rows: Ints, orders: Positions, thresholds: Floats) -> Floats:
        """Exact where the threshold is NaN; otherwise at least on the right side of it."""
        lists = (self._nearest, self._y_ranks, self._ends, self._runs)
        if self._shuffles:
            cuts = thresholds * self._unit - self._constant[rows]
            tables = screen.tables(orders.shape[2])
            sums = screen.cell_sums(*lists, self._table, *tables, cuts, rows, orders)
        else:
            wide = lane_seconds(orders.shape[2], self._runs[rows].max()) < TREE_SECONDS
            sums = (_cell_sums if wide else _cell_sums_by_tree)(*lists, self._table, rows, orders)
        return np.asarray((sums + self._constant[rows, None]) / self._unit)


@kernel
def _cell_sums(
    nearest: Small,
    y_ranks: Small,
    ends: Small,
    runs: Ints,
    table: Ints,
    rows: Ints,
    orders: Positions,
) -> Ints:
    n, lanes = orders.shape[2], 32 // nearest.itemsize
    result = np.zeros(orders.shape[:2], np.int64)
    ranks = np.zeros((n + 3, lanes), nearest.dtype)
    near, far = np.empty_like(ranks), np.empty_like(ranks)
    for r, row in enumerate(rows):
        row_ends = ends[min(row, len(ends) - 1)]
        for b in range(orders.shape[1]):
            order = orders[r, b]
            for first in range(0, n, lanes):
                used = min(lanes, n - first)
                for lane in range(used):
                    listed, ranked = nearest[row, first + lane], y_ranks[row, order[first + lane]]
                    for a in range(n - 1):
                        ranks[a, lane] = ranked[order[listed[a]]]
                count_farther(ranks, n, row_ends, first, runs[row], near, far, 0)
                result[r, b] += sum_scores(n, row_ends, first, used, near, far, table)
    return result


@kernel
def _cell_sums_by_tree(
    nearest: Small,
    y_ranks: Small,
    ends: Small,
    runs: Ints,
    table: Ints,
    rows: Ints,
    orders: Positions,
) -> Ints:
    n = orders.shape[2]
    result = np.empty(orders.shape[:2], np.int64)
    # Four fixed levels of 16 children, each of which counts the ranks under its right siblings.
    size = n + LANES - n % LANES
    tree, ranks = np.empty(4 * size, np.int16), np.empty(n, np.uint16)
    steps = (np.arange(2 * LANES) < LANES).astype(np.int16)
    for r, row in enumerate(rows):
        for b in range(orders.shape[1]):
            order, total = orders[r, b], 0
            for centre in range(n):
                listed, ranked = nearest[row, centre], y_ranks[row, order[centre]]
                for a in range(n - 1):
                    ranks[a] = ranked[order[listed[a]]]
                tree.fill(0)
                end = -1
                for a in range(n - 1):
                    if a > end:
                        end = int(ends[row, a, centre]) if runs[row] > 1 else a
                        for k in range(a, end + 1):
                            for level in range(4):
                                node = np.int64(at(ranks, k)) >> 4 * level
                                group, lane = level * size + (node & -LANES), node & 15
                                store(tree, group, load(tree, group) + load(steps, LANES - lane))
                    rank, near = np.int64(at(ranks, a)), 0
                    for level in range(4):
                        near += at(tree, level * size + (rank >> 4 * level))
                    total += table_score(table, n, end, near, n - 2 - rank - near)
            result[r, b] = total
    return result
