"""HHG with one centre to each lane of a vector.

List the other points by their x distance from a centre, and note the rank of each one's y
distance. A point's table follows from two counts of the points that are farther in y: those as
near in x (`near`) and those farther in x too (`far`). The two have a known sum, so only the
shorter side of the list is counted. The work is cubic, but so wide that it wins up to n = 5,000.
"""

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
from corrpower_worker.kernels.hhg_tables import Small, count_farther, sum_scores
from corrpower_worker.kernels.jit import kernel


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
            sums = _cell_sums(*lists, self._table, rows, orders)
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
