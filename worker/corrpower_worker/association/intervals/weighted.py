"""Coefficients of pairs that each count some number of times, for 16 sets of counts at once."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from corrpower_worker.arrays import Floats, Ints, Positions
from corrpower_worker.association.intervals.bootstrap import Weighted
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.variable import Variable, varies
from corrpower_worker.kernels.jit import helper, kernel
from corrpower_worker.kernels.simd import LANES, load, splat, store


def by_repeating(batch: Batch, coefficients: Callable[[Batch], Floats]) -> Weighted:
    """For any coefficient: writes each resample out."""

    def weighted(rows: Ints, counts: Floats) -> Floats:
        times = counts.transpose(0, 2, 1).reshape(-1, batch.n).astype(np.int64)
        pairs = np.repeat(np.tile(np.arange(batch.n), len(times)), times.ravel())
        size = len(rows) * len(times)
        x, y = (v.values[rows].take(pairs, axis=1).reshape(size, -1) for v in (batch.x, batch.y))
        found, kept = np.full(size, np.nan), varies(x) & varies(y)
        if kept.any():
            found[kept] = coefficients(Batch(x[kept], y[kept], np.flatnonzero(kept), batch.source))
        return found.reshape(len(rows), -1)

    return weighted


def weighted_pearson(batch: Batch) -> Weighted:
    return partial(_pearson, _around_median(batch.x), _around_median(batch.y))


def weighted_spearman(batch: Batch) -> Weighted:
    return partial(_spearman, batch.x.order, batch.x.up_to, batch.y.order, batch.y.up_to)


def weighted_kendall(batch: Batch) -> Weighted:
    x, y = batch.x, batch.y
    return partial(_kendall, x.order, x.up_to, y.order, y.below, y.up_to, batch.pairing)


def _around_median(variable: Variable) -> Floats:
    """Around the mean, a resample without a far outlier would lose its digits."""
    gaps = variable.values - variable.sorted[:, [variable.sorted.shape[1] // 2]]
    return np.asarray(gaps / np.abs(gaps).max(axis=1, keepdims=True))


@helper
def _store_cosines(result: Floats, tile: int, sums: Floats, xx: Any, yy: Any, xy: Any) -> None:
    store(sums, 0, xx)
    store(sums, LANES, yy)
    store(sums, 2 * LANES, xy)
    for lane in range(LANES):
        a, b = sums[lane], sums[LANES + lane]
        r = min(1.0, max(-1.0, sums[2 * LANES + lane] / np.sqrt(a * b)))
        result[tile * LANES + lane] = r if min(a, b) > 0 else np.nan


@kernel
def _pearson(x: Floats, y: Floats, rows: Ints, counts: Floats) -> Floats:
    tiles, n, _ = counts.shape
    result, sums = np.empty((len(rows), tiles * LANES)), np.empty(3 * LANES)
    # Taking a little off the squares makes the variance of a constant negative, not just small.
    total, shrunk = splat(counts[0, :, 0].sum()), splat(counts[0, :, 0].sum() * (1 - 1e-13))
    for tile in range(tiles):
        own = counts[tile]
        for r, row in enumerate(rows):
            sx = sy = xx = yy = xy = splat(0.0)
            for i in range(n):
                count, xi, yi = load(own, i * LANES), splat(x[row, i]), splat(y[row, i])
                cx, cy = count * xi, count * yi
                sx, sy, xx, yy, xy = sx + cx, sy + cy, xx + cx * xi, yy + cy * yi, xy + cx * yi
            xx, yy, xy = shrunk * xx - sx * sx, shrunk * yy - sy * sy, total * xy - sx * sy
            _store_cosines(result[r], tile, sums, xx, yy, xy)
    return result


@helper
def _centred_ranks(
    order: Ints, up_to: Positions, counts: Floats, total: float, ranks: Floats
) -> Any:
    """Sets each pair's doubled midrank less its mean, and returns their sum of squares."""
    below, squares, start = splat(-total), splat(0.0), 0
    while start < len(order):
        stop, tied = int(np.int64(up_to[start])), splat(0.0)
        for i in range(start, stop):
            tied += load(counts, order[i] * LANES)
        rank = below + tied
        for i in range(start, stop):
            store(ranks, order[i] * LANES, rank)
        below, squares, start = rank + tied, squares + tied * rank * rank, stop
    return squares


@kernel
def _spearman(
    x_order: Ints, x_up_to: Positions, y_order: Ints, y_up_to: Positions, rows: Ints, counts: Floats
) -> Floats:
    tiles, n, _ = counts.shape
    result, sums = np.empty((len(rows), tiles * LANES)), np.empty(3 * LANES)
    x_ranks, y_ranks, total = np.empty((n, LANES)), np.empty((n, LANES)), counts[0, :, 0].sum()
    for tile in range(tiles):
        own = counts[tile]
        for r, row in enumerate(rows):
            xx = _centred_ranks(x_order[row], x_up_to[row], own, total, x_ranks)
            yy = _centred_ranks(y_order[row], y_up_to[row], own, total, y_ranks)
            xy = splat(0.0)
            for i in range(0, n * LANES, LANES):
                xy += load(own, i) * load(x_ranks, i) * load(y_ranks, i)
            _store_cosines(result[r], tile, sums, xx, yy, xy)
    return result


@helper
def _unequal_pairs(order: Ints, up_to: Positions, counts: Floats) -> Any:
    below, pairs, start = splat(0.0), splat(0.0), 0
    while start < len(order):
        stop, tied = int(np.int64(up_to[start])), splat(0.0)
        for i in range(start, stop):
            tied += load(counts, order[i] * LANES)
        pairs, below, start = pairs + below * tied, below + tied, stop
    return pairs


@helper
def _count_before(tree: Floats, place: Any) -> Any:
    count = splat(0.0)
    while place:
        count += load(tree, place * LANES)
        place &= place - 1
    return count


@kernel
def _kendall(
    x_order: Ints,
    x_up_to: Positions,
    y_order: Ints,
    y_below: Positions,
    y_up_to: Positions,
    pairing: Positions,
    rows: Ints,
    counts: Floats,
) -> Floats:
    """One sweep along x. A Fenwick tree over y holds the counts of the pairs with a smaller x."""
    tiles, n, _ = counts.shape
    result, sums = np.empty((len(rows), tiles * LANES)), np.empty(3 * LANES)
    tree = np.empty((n + 1, LANES))
    for tile in range(tiles):
        own = counts[tile]
        for r, row in enumerate(rows):
            tree.fill(0.0)
            passed, score, start = splat(0.0), splat(0.0), 0
            while start < n:
                stop = int(np.int64(x_up_to[row, start]))
                for i in range(start, stop):
                    lower = _count_before(tree, np.int64(y_below[row, pairing[row, i]]))
                    higher = passed - _count_before(tree, np.int64(y_up_to[row, pairing[row, i]]))
                    score += load(own, x_order[row, i] * LANES) * (lower - higher)
                for i in range(start, stop):
                    count, node = load(own, x_order[row, i] * LANES), np.int64(pairing[row, i]) + 1
                    passed += count
                    while node <= n:
                        store(tree, node * LANES, load(tree, node * LANES) + count)
                        node += node & -node
                start = stop
            xx = _unequal_pairs(x_order[row], x_up_to[row], own)
            yy = _unequal_pairs(y_order[row], y_up_to[row], own)
            _store_cosines(result[r], tile, sums, xx, yy, score)
    return result
