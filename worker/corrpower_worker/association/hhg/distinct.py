"""HHG where all distances from a point differ and ranks fit a byte: 32 centres to a vector.

List the other points by their x distance from a centre. For the one at place a, whose y distance
has rank b, the table's first cell c counts the earlier ones with a smaller rank.
"""

from functools import lru_cache

import numpy as np

from corrpower_worker.arrays import Bools, Bytes, Floats, Ints, Positions
from corrpower_worker.association.hhg.scores import distance_rounding, entropy_table
from corrpower_worker.kernels.jit import helper, kernel, ordered_kernel
from corrpower_worker.kernels.simd import BYTE_LANES, at, count_below, load, splat, store

MAX_N = 256
_SIGN = 128  # added to ranks, because processors compare bytes as signed


class DistinctDistances:
    def __init__(self, x: Floats, y: Floats) -> None:
        n = x.shape[1]
        self._nearest, x_untied = _neighbours(x, distance_rounding(x), False)
        self._ranks, y_untied = _neighbours(y, distance_rounding(y), True)
        self.untied = x_untied & y_untied
        table, self._unit = entropy_table(n)
        self._splits = _split_table(n)
        self._constant = n * ((n - 1) * table[n - 2] - 4 * table[: n - 1].sum())

    def values(self, rows: Ints, orders: Positions) -> Floats:
        sums = _cell_sums(self._nearest, self._ranks, self._splits, rows, orders)
        values: Floats = (sums + self._constant) / self._unit
        return values


@lru_cache(maxsize=16)
def _split_table(n: int) -> Ints:
    """[a, c] holds c ln c + (a - c) ln(a - c): one look-up for a whole row of a table."""
    table, _ = entropy_table(n)
    a, c = np.ogrid[: n - 1, : n - 1]
    splits: Ints = table[c] + table[np.abs(a - c)]
    return splits


@ordered_kernel
def _neighbours(ordered: Floats, rounding: Floats, as_ranks: bool) -> tuple[Bytes, Bools]:
    """For each point, the others from nearest to farthest, or the inverse of that list."""
    rows, n = ordered.shape
    result, untied = np.empty((rows, n, n), np.uint8), np.empty(rows, np.bool_)
    padded, lefts, previous = np.empty(n + 2), np.empty(n, np.int64), np.empty(n)
    padded[0], padded[n + 1] = -np.inf, np.inf
    for row in range(rows):
        for i in range(n):
            padded[i + 1], lefts[i], previous[i] = ordered[row, i], i, 0.0
        out, closest = result[row], np.inf
        # Each centre's merge is a chain of dependent steps, so the centres take turns.
        for a in range(n - 1):
            for i in range(n):
                left = lefts[i]
                right = left + a + 2
                to_left = padded[i + 1] - at(padded, left)
                to_right = at(padded, right) - padded[i + 1]
                goes_left = np.int64(to_left < to_right)
                distance = min(to_left, to_right)
                closest = min(closest, distance - previous[i])
                lefts[i], previous[i] = left - goes_left, distance
                neighbour = np.uint64(right - 1 - goes_left * (a + 2))
                if as_ranks:
                    out[i, neighbour] = a + _SIGN
                else:
                    out[i, a] = neighbour
        untied[row] = closest > rounding[row]
    return result, untied


@helper
def _count_cells(ranks: Bytes, others: int, first: Bytes, second: Bytes, offset: int) -> None:
    """Writes c and b - c for one vector of centres. Four places share each load."""
    zero, sign, width = splat(np.uint8(0)), splat(np.uint8(_SIGN)), first.shape[1]
    for a in range(0, others, 4):
        b0, b1 = load(ranks, a * BYTE_LANES), load(ranks, (a + 1) * BYTE_LANES)
        b2, b3 = load(ranks, (a + 2) * BYTE_LANES), load(ranks, (a + 3) * BYTE_LANES)
        c0 = zero
        c1 = count_below(zero, b0, b1)
        c2 = count_below(count_below(zero, b0, b2), b1, b2)
        c3 = count_below(count_below(count_below(zero, b0, b3), b1, b3), b2, b3)
        for earlier in range(a):
            b = load(ranks, earlier * BYTE_LANES)
            c0, c1 = count_below(c0, b, b0), count_below(c1, b, b1)
            c2, c3 = count_below(c2, b, b2), count_below(c3, b, b3)
        place = a * width + offset
        store(first, place, c0)
        store(first, place + width, c1)
        store(first, place + 2 * width, c2)
        store(first, place + 3 * width, c3)
        store(second, place, b0 - sign - c0)
        store(second, place + width, b1 - sign - c1)
        store(second, place + 2 * width, b2 - sign - c2)
        store(second, place + 3 * width, b3 - sign - c3)


@kernel
def _cell_sums(nearest: Bytes, y_ranks: Bytes, splits: Ints, rows: Ints, orders: Positions) -> Ints:
    n = orders.shape[2]
    others, width = n - 1, (n + BYTE_LANES - 1) // BYTE_LANES * BYTE_LANES
    result = np.empty(orders.shape[:2], np.int64)
    ranks = np.zeros((n + 3, BYTE_LANES), np.uint8)
    first, second = np.empty((n + 3, width), np.uint8), np.empty((n + 3, width), np.uint8)
    for r, row in enumerate(rows):
        x, y = nearest[row], y_ranks[row]
        for b in range(orders.shape[1]):
            order = orders[r, b]
            for offset in range(0, n, BYTE_LANES):
                for lane in range(min(BYTE_LANES, n - offset)):
                    listed, ranked = (offset + lane) * n, at(order, offset + lane) * n
                    for a in range(others):
                        ranks[a, lane] = at(y, ranked + at(order, at(x, listed + a)))
                _count_cells(ranks, others, first, second, offset)
            total = 0
            for a in range(others):
                inside, outside = a * others, (others - 1 - a) * others
                for i in range(n):
                    total += at(splits, inside + first[a, i]) + at(splits, outside + second[a, i])
            result[r, b] = total
    return result
