"""The 2 x 2 tables of HHG for one vector of centres; `association/hhg/lanes.py` has the method."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corrpower_worker.arrays import Ints
from corrpower_worker.kernels.jit import helper
from corrpower_worker.kernels.simd import at, below, load, splat, store

Small = NDArray[np.unsignedinteger[Any]]
"""Bytes while they suffice, and 16 bits beyond."""


@helper
def count_farther(
    ranks: Small, n: int, ends: Small, first: int, run: int, near: Small, far: Small, column: int
) -> None:
    """Writes both counts for each place, from `column` on. Four places share each load.

    ends[a, first + lane] is the last place tied with a, at most `run` - 1 further on. A comparison
    gives -1 where it holds. It is signed, so the top bit of each number is flipped first.
    """
    kind, lanes, width = ranks.dtype.type, ranks.shape[1], ends.shape[1]
    zero, flip = splat(kind(0)), splat(kind(1 << (8 * ranks.itemsize - 1)))
    for k in range(n - 1):
        store(ranks, k * lanes, load(ranks, k * lanes) + flip)
    top = splat(kind(n - 2)) + flip
    for a in range(0, n - 1, 4):
        b0, b1 = load(ranks, a * lanes), load(ranks, (a + 1) * lanes)
        b2, b3 = load(ranks, (a + 2) * lanes), load(ranks, (a + 3) * lanes)
        stop = min(n - 1, a + 3 + run)
        from_front = a <= n - 1 - stop
        c0 = c1 = c2 = c3 = zero
        for k in range(0, a) if from_front else range(stop, n - 1):
            b = load(ranks, k * lanes)
            c0, c1 = c0 - below(b0, b), c1 - below(b1, b)
            c2, c3 = c2 - below(b2, b), c3 - below(b3, b)
        if run == 1 and from_front:
            c1 -= below(b1, b0)
            c2 -= below(b2, b0) + below(b2, b1)
            c3 -= below(b3, b0) + below(b3, b1) + below(b3, b2)
        elif run == 1 and a + 4 < n:
            c0 -= below(b0, b1) + below(b0, b2) + below(b0, b3)
            c1 -= below(b1, b2) + below(b1, b3)
            c2 -= below(b2, b3)
        else:
            at_a = a * width + first
            e0, e1 = load(ends, at_a) + flip, load(ends, at_a + width) + flip
            e2, e3 = load(ends, at_a + 2 * width) + flip, load(ends, at_a + 3 * width) + flip
            side = splat(kind(-1 if from_front else 0))
            for k in range(a, stop):
                b, place = load(ranks, k * lanes), splat(kind(k)) + flip
                c0 -= below(b0, b) & (below(e0, place) ^ side)
                c1 -= below(b1, b) & (below(e1, place) ^ side)
                c2 -= below(b2, b) & (below(e2, place) ^ side)
                c3 -= below(b3, b) & (below(e3, place) ^ side)
        counted, rest = (near, far) if from_front else (far, near)
        stride = near.shape[1]
        here = a * stride + column
        store(counted, here, c0)
        store(counted, here + stride, c1)
        store(counted, here + 2 * stride, c2)
        store(counted, here + 3 * stride, c3)
        store(rest, here, top - b0 - c0)
        store(rest, here + stride, top - b1 - c1)
        store(rest, here + 2 * stride, top - b2 - c2)
        store(rest, here + 3 * stride, top - b3 - c3)


@helper
def table_score(table: Ints, n: int, inside: Any, near: Any, far: Any) -> int:
    """The sum of O ln O over one table, of which `inside` points are as near in x."""
    first_row: int = at(table, near) + at(table, inside - near)
    return first_row + int(at(table, far) + at(table, n - 2 - inside - far))


@helper
def sum_scores(
    n: int, ends: Small, first: int, used: int, near: Small, far: Small, table: Ints
) -> int:
    """Over the tables of `used` centres from `first` on."""
    total = 0
    for a in range(n - 1):
        for lane in range(used):
            inside = np.int64(at(ends[a], first + lane))
            total += table_score(table, n, inside, np.int64(near[a, lane]), np.int64(far[a, lane]))
    return total
