"""HHG for heavily tied data, in time that grows with the square of the distinct points.

The points as near to i as j is form an interval of each variable's values, so a table's first
cell counts the points in a rectangle: four look-ups in a table of cumulative counts.
"""

import numpy as np
from numpy.typing import NDArray

from corrpower_worker.arrays import Floats, Ints, Positions
from corrpower_worker.association.independence.hhg.scores import distance_rounding, entropy_table
from corrpower_worker.data.batch import Batch
from corrpower_worker.kernels.jit import kernel, ordered_kernel
from corrpower_worker.kernels.simd import at
from corrpower_worker.kernels.tied_cells import merge_points


def merged_values(batch: Batch, rows: Ints, orders: Positions) -> Floats:
    table, unit = entropy_table(batch.n)
    x, y = batch.x, batch.y
    roundings = distance_rounding(x.sorted), distance_rounding(y.sorted)
    return _score_sums(x.sorted, y.sorted, x.below, y.below, *roundings, table, rows, orders) / unit


@ordered_kernel
def _intervals(
    ordered: Floats, tolerance: float, table: Ints
) -> tuple[Ints, NDArray[np.uint16], int]:
    """Numbers the distinct values. For each two, finds the start and stop of those as near to
    the first as the second is. Also sums k ln k over the margins of all tables."""
    n = len(ordered)
    numbers, v, before = np.empty(n, np.int64), np.empty(n), np.empty(n + 1, np.int64)
    size = 0
    for i in range(n):
        if i == 0 or ordered[i] != ordered[i - 1]:
            v[size], before[size] = ordered[i], i
            size += 1
        numbers[i] = size - 1
    before[size] = n
    intervals, margins = np.empty((size, size, 2), np.uint16), 0
    for p in range(size):
        start, stop, radius = p, p + 1, 0.0
        listed_start = listed_stop = p
        while True:
            to_left = v[p] - v[start - 1] if start > 0 else np.inf
            to_right = v[stop] - v[p] if stop < size else np.inf
            if min(to_left, to_right) - radius > tolerance:
                for q in range(start, listed_start):
                    intervals[p, q, 0], intervals[p, q, 1] = start, stop
                for q in range(listed_stop, stop):
                    intervals[p, q, 0], intervals[p, q, 1] = start, stop
                inside = before[stop] - before[start] - 2
                joined = inside + 2 - max(1, before[listed_stop] - before[listed_start])
                if joined:
                    pairs = joined * (before[p + 1] - before[p])
                    margins += pairs * (table[inside] + table[n - 2 - inside])
                listed_start, listed_stop = start, stop
                if stop - start == size:
                    break
            radius = min(to_left, to_right)
            start, stop = (start - 1, stop) if to_left < to_right else (start, stop + 1)
    return numbers, intervals, margins


@kernel
def _score_sums(
    x: Floats,
    y: Floats,
    x_below: Positions,
    y_below: Positions,
    x_rounding: Floats,
    y_rounding: Floats,
    table: Ints,
    rows: Ints,
    orders: Positions,
) -> Ints:
    n = orders.shape[2]
    result = np.empty(orders.shape[:2], np.int64)
    cells, scratch = np.empty((3, n), np.int64), np.empty(n, np.int64)
    xs, ys, weights = cells[0], cells[1], cells[2]
    for r, row in enumerate(rows):
        x_numbers, x_spans, x_margins = _intervals(x[row], x_rounding[row], table)
        y_numbers, y_spans, y_margins = _intervals(y[row], y_rounding[row], table)
        width = len(y_spans) + 1
        # cumulative[p, q] counts the points with one of the p lowest x and q lowest y values.
        cumulative = np.empty((len(x_spans) + 1, width), np.uint16)
        x_totals, y_totals = np.empty(len(cumulative), np.int64), cumulative[-1]
        for b in range(orders.shape[1]):
            count = merge_points(x_below[row], y_below[row], orders[r, b], scratch, cells)
            cumulative.fill(0)
            for k in range(count):
                xs[k], ys[k] = x_numbers[xs[k]], y_numbers[ys[k]]
                tail, weight = cumulative[xs[k] + 1, ys[k] + 1 :], np.uint16(weights[k])
                for q in range(len(tail)):
                    tail[q] += weight
            x_totals[0] = 0
            for p in range(1, len(cumulative)):
                lower, upper = cumulative[p - 1], cumulative[p]
                for q in range(width):
                    upper[q] += lower[q]
                x_totals[p] = upper[-1]
            total = n * (n - 1) * table[n - 2] - x_margins - y_margins
            for i in range(count):
                x_span, y_span, centre_total = x_spans[xs[i]], y_spans[ys[i]], 0
                weights[i] -= 1
                for j in range(count):
                    if weights[j] == 0:
                        continue
                    x0, x1 = np.int64(at(x_span, 2 * xs[j])), np.int64(at(x_span, 2 * xs[j] + 1))
                    y0, y1 = np.int64(at(y_span, 2 * ys[j])), np.int64(at(y_span, 2 * ys[j] + 1))
                    both = (
                        np.int64(at(cumulative, x1 * width + y1))
                        - np.int64(at(cumulative, x1 * width + y0))
                        - np.int64(at(cumulative, x0 * width + y1))
                        + np.int64(at(cumulative, x0 * width + y0))
                    )
                    x_only = at(x_totals, x1) - at(x_totals, x0) - both
                    y_only = np.int64(at(y_totals, y1)) - np.int64(at(y_totals, y0)) - both
                    score = at(table, both - 2) + at(table, x_only) + at(table, y_only)
                    centre_total += weights[j] * (score + at(table, n - both - x_only - y_only))
                weights[i] += 1
                total += weights[i] * centre_total
            result[r, b] = total
    return result
