"""HHG from each centre's list of the others by x distance, and their ranks by y distance."""

from typing import Any

import numpy as np

from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.association.independence.hhg.neighbours import (
    BYTES_UP_TO,
    invert,
    list_neighbours,
    rank_neighbours,
    small_zeros,
)
from corrpower_worker.association.independence.hhg.scores import (
    distance_rounding,
    entropy_table,
    rounded_entropies,
)
from corrpower_worker.association.independence.hhg.side_by_side import (
    cell_sums_by_centres,
    cell_sums_by_lanes,
)
from corrpower_worker.association.independence.hhg.tree import cell_sums_by_tree
from corrpower_worker.kernels import byte_shuffle

TREE_SECONDS = 8e-9
# The smaller count of a table's row must fit a byte.
_ROUNDED_UP_TO = 512


def pair_seconds(n: int, run: Any) -> Any:
    """For one pair of points, where x has a run of so many ties."""
    if n <= BYTES_UP_TO:
        return np.where(run > 1, 2e-9 + 2e-11 * run, 3e-10 + 1.2e-12 * n)
    scoring = np.where((run > 1) | (n > _ROUNDED_UP_TO), 2e-9, 6e-10)
    return np.minimum(scoring + 3.5e-12 * n + 4e-11 * (run - 1), TREE_SECONDS)


class RankedDistances:
    def __init__(self, x: Floats, y: Floats) -> None:
        rows, n = x.shape
        self._table, self._unit = table, _ = entropy_table(n)
        x_rounding, y_rounding = distance_rounding(x), distance_rounding(y)
        x_lists, y_lists, y_ranks = (small_zeros(rows, n) for _ in range(3))
        self._runs = list_neighbours(x, x_rounding, x_lists)
        y_runs = list_neighbours(y, y_rounding, y_lists)
        self.untied: Bools = (self._runs == 1) & (y_runs == 1)
        self._by_lanes = bool(pair_seconds(n, self._runs.max()) < TREE_SECONDS)
        margins = rank_neighbours(
            y, y_rounding, y_lists, y_runs, table, False, self._by_lanes, y_ranks
        )
        ends = y_lists  # which have served
        if self._runs.max() > 1:
            margins += rank_neighbours(x, x_rounding, x_lists, self._runs, table, True, False, ends)
        else:
            margins += 2 * n * table[: n - 1].sum()
        invert(x_lists, n)
        self._lists = (x_lists, y_ranks, ends, self._runs, table)
        self._constant = n * (n - 1) * table[n - 2] - margins

    def values(self, rows: Ints, orders: Positions, thresholds: Floats | None = None) -> Floats:
        """With thresholds, a value may be rounded, but never to the other side of its own."""
        n = orders.shape[2]
        if not self._by_lanes:
            return self._scaled(rows, cell_sums_by_tree(*self._lists, rows, orders))
        if orders.shape[1] == 1:
            return self._scaled(rows, cell_sums_by_centres(*self._lists, rows, orders))
        if thresholds is None or n > _ROUNDED_UP_TO or not byte_shuffle.AVAILABLE:
            exact = np.empty((0, 0, 0), np.uint8), 0
            return self._scaled(rows, cell_sums_by_lanes(*self._lists, *exact, rows, orders))
        planes, step = rounded_entropies(n)
        values = self._scaled(rows, cell_sums_by_lanes(*self._lists, planes, step, rows, orders))
        # Each of the 2n(n - 1) entries is within half a step.
        r, c = np.nonzero(abs(values - thresholds[:, None]) <= step * n * n / self._unit)
        if len(r):
            values[r, c] = self.values(rows[r], orders[r, c, None])[:, 0]
        return values

    def _scaled(self, rows: Ints, sums: Ints) -> Floats:
        return np.asarray((sums + self._constant[rows, None]) / self._unit)
