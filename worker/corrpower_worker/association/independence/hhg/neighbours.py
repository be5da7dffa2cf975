"""Each point's list of the others from nearest to farthest, with its runs of tied distances."""

import numpy as np

from corrpower_worker.arrays import Floats, Ints
from corrpower_worker.kernels.hhg_tables import Small
from corrpower_worker.kernels.jit import kernel, ordered_kernel
from corrpower_worker.kernels.simd import WIDTH, at

BYTES_UP_TO = 256


def small_zeros(rows: int, n: int) -> Small:
    """Square tables, padded to whole vectors."""
    shape = (rows, n + 3, n + -n % WIDTH)
    return np.zeros(shape, np.uint8 if n <= BYTES_UP_TO else np.uint16)


@ordered_kernel
def list_neighbours(ordered: Floats, rounding: Floats, nearest: Small) -> Ints:
    """Sets nearest[row, i, a] to the a-th nearest to i. Returns each row's longest run of ties."""
    rows, n = ordered.shape
    longest = np.ones(rows, np.int64)
    v, lefts, excesses = np.empty(n + 2), np.empty(n, np.int64), np.empty(n)
    taken = np.empty(n, np.int64)
    v[0], v[n + 1] = -np.inf, np.inf
    for row in range(rows):
        out, tolerance, ties = nearest[row], rounding[row], 0
        for i in range(n):
            v[i + 1], lefts[i] = ordered[row, i], i
            ties += v[i + 1] - v[i] <= tolerance
        # Each centre's merge is a chain of dependent steps, so the centres take turns, in
        # loops that vectorise.
        for a in range(n - 1):
            for i in range(n):
                left, centre = lefts[i], at(v, i + 1)
                excesses[i] = (at(v, left + a + 2) - centre) - (centre - at(v, left))
            for i in range(n):
                ties += abs(excesses[i]) <= tolerance
                goes_left = np.int64(excesses[i] > 0)
                taken[i] = lefts[i] - 1 + ((goes_left - 1) & (a + 2))
                lefts[i] -= goes_left
            for i in range(n):
                out[i, a] = taken[i]
        for i in range(n if ties else 0):
            run, previous = 0, -np.inf
            for a in range(n - 1):
                distance = abs(ordered[row, out[i, a]] - v[i + 1])
                run = run * (distance - previous <= tolerance) + 1
                longest[row], previous = max(longest[row], run), distance
    return longest


@ordered_kernel
def rank_neighbours(
    ordered: Floats,
    rounding: Floats,
    nearest: Small,
    runs: Ints,
    table: Ints,
    by_place: bool,
    by_column: bool,
    ranks: Small,
) -> Ints:
    """A neighbour's rank is the last place of its run of ties. Sets ranks[row, i, neighbour], or
    with `by_place` ranks[row, i, a]; `by_column` swaps the two indices. Returns the sum of k ln k
    over the tables' margins."""
    rows, n = ordered.shape
    margins = np.empty(rows, np.int64)
    for row in range(rows):
        v, out, tolerance, total = ordered[row], ranks[row], rounding[row], 0
        if runs[row] == 1 and by_column and not by_place:  # the usual case needs no distances
            for i in range(n):
                for a in range(n - 1):
                    out[nearest[row, i, a], i] = a
            margins[row] = 2 * n * table[: n - 1].sum()
            continue
        for i in range(n):
            rank, farther = n - 2, np.inf
            for a in range(n - 2, -1, -1):
                neighbour = at(nearest[row, i], a)
                distance = abs(v[neighbour] - v[i])
                rank = a if farther - distance > tolerance else rank
                farther = distance
                total += at(table, rank) + at(table, n - 2 - rank)
                key = np.uint64(a) if by_place else np.uint64(neighbour)
                if by_column:
                    out[key, i] = rank
                else:
                    out[i, key] = rank
        margins[row] = total
    return margins


@kernel
def invert(nearest: Small, n: int) -> None:
    """Turns each list into each point's place in it. Centre and padding get the spare place."""
    listed = np.empty(n - 1, nearest.dtype)
    for row in range(len(nearest)):
        for i in range(nearest.shape[1]):
            places = nearest[row, i]
            for a in range(n - 1):
                listed[a] = places[a]
            places.fill(n - 1)
            for a in range(n - 1 if i < n else 0):
                places[listed[a]] = a
