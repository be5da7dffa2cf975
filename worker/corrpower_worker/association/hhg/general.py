"""HHG for any n and any ties, in O(n^2) a permutation.

The points as near to i as j is form an interval of each sorted sample, so a table's first cell
counts the points in a rectangle of ranks: four look-ups in a table of cumulative counts.
"""

import numpy as np
from numpy.typing import NDArray

from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.association.hhg.scores import distance_rounding, entropy_table
from corrpower_worker.kernels.jit import kernel, ordered_kernel
from corrpower_worker.kernels.simd import at

Intervals = NDArray[np.uint16]


class AnyDistances:
    def __init__(self, x: Floats, y: Floats, rows: Ints) -> None:
        size, n = x.shape
        self._table, self._unit = entropy_table(n)
        self._slots = np.zeros(size, np.int64)
        self._slots[rows] = np.arange(len(rows))
        x, y = x[rows], y[rows]
        self._x, x_margins, x_untied = _intervals(x, distance_rounding(x), self._table)
        self._y, y_margins, y_untied = _intervals(y, distance_rounding(y), self._table)
        self._constant = n * (n - 1) * self._table[n - 2] - x_margins - y_margins
        self.untied = np.zeros(size, np.bool_)
        self.untied[rows] = x_untied & y_untied

    def values(self, rows: Ints, orders: Positions) -> Floats:
        slots = self._slots[rows]
        sums = _cell_sums(self._x, self._y, self._table, slots, orders)
        return np.asarray((sums + self._constant[slots, None]) / self._unit)


@ordered_kernel
def _intervals(ordered: Floats, rounding: Floats, table: Ints) -> tuple[Intervals, Ints, Bools]:
    """For each i and j, the start and stop of the values as near to i as j is. Also the sum of
    k ln k over the tables' margins, and whether all distances from each point differ."""
    rows, n = ordered.shape
    intervals = np.zeros((rows, n, n, 2), np.uint16)
    margins, untied = np.zeros(rows, np.int64), np.ones(rows, np.bool_)
    for row in range(rows):
        v = ordered[row]
        for i in range(n):
            inside_total = 0
            for direction in (-1, 1):
                start, stop = i, i + 1
                for j in range(i + direction, n if direction > 0 else -1, direction):
                    radius = abs(v[j] - v[i]) + rounding[row]
                    while start > 0 and v[i] - at(v, start - 1) <= radius:
                        start -= 1
                    while stop < n and at(v, stop) - v[i] <= radius:
                        stop += 1
                    intervals[row, i, j, 0], intervals[row, i, j, 1] = start, stop
                    inside = stop - start - 2
                    inside_total += inside
                    margins[row] += at(table, inside) + at(table, n - 2 - inside)
            if inside_total != (n - 1) * (n - 2) // 2:
                untied[row] = False
    return intervals, margins, untied


@kernel
def _cell_sums(x: Intervals, y: Intervals, table: Ints, slots: Ints, orders: Positions) -> Ints:
    n = orders.shape[2]
    width = n + 1
    result = np.empty(orders.shape[:2], np.int64)
    # cumulative[a, b] counts the points among the a smallest x and the b smallest y.
    cumulative = np.zeros((width, width), np.uint16)
    for r, slot in enumerate(slots):
        for b in range(orders.shape[1]):
            order = orders[r, b]
            for i in range(n):
                above, below, place = cumulative[i], cumulative[i + 1], np.uint16(order[i])
                for k in range(width):
                    below[k] = above[k] + (np.uint16(k) > place)
            total = 0
            for i in range(n):
                xs, ys = x[slot, i], y[slot, order[i]]
                for j in range(n):
                    if j == i:
                        continue
                    x0, x1 = np.int64(xs[j, 0]), np.int64(xs[j, 1])
                    y0, y1 = np.int64(ys[order[j], 0]), np.int64(ys[order[j], 1])
                    both = (
                        np.int64(at(cumulative, x1 * width + y1))
                        - np.int64(at(cumulative, x1 * width + y0))
                        - np.int64(at(cumulative, x0 * width + y1))
                        + np.int64(at(cumulative, x0 * width + y0))
                    )
                    x_only, y_only = x1 - x0 - both, y1 - y0 - both
                    total += at(table, both - 2) + at(table, x_only) + at(table, y_only)
                    total += at(table, n - both - x_only - y_only)
            result[r, b] = total
    return result
