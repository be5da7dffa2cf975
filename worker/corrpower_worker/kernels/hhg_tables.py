"""The 2 x 2 tables of HHG for one vector of lanes; `association/hhg/lanes.py` has the method."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corrpower_worker.arrays import Bytes, Ints
from corrpower_worker.kernels.byte_shuffle import look_up
from corrpower_worker.kernels.jit import helper
from corrpower_worker.kernels.simd import (
    WIDTH,
    as_bytes,
    at,
    below,
    count_below,
    item_bytes,
    load,
    minimum,
    splat,
    store,
    widened,
)

Small = NDArray[np.unsignedinteger[Any]]
"""Bytes while they suffice, and 16 bits beyond."""


@helper
def count_farther(ranks: Small, n: int, ends: Small, run: int, near: Small, far: Small) -> None:
    """Writes both counts for each place. Four places share each load.

    ends[a, lane] is the last place tied with a, at most `run` - 1 further on. A comparison
    gives -1 where it holds. It is signed, so the top bit of each number is flipped first.
    """
    kind, lanes = ranks.dtype.type, WIDTH // item_bytes(ranks)
    zero, flip = splat(kind(0)), splat(kind(1 << (8 * item_bytes(ranks) - 1)))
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
            c0, c1 = count_below(c0, b0, b), count_below(c1, b1, b)
            c2, c3 = count_below(c2, b2, b), count_below(c3, b3, b)
        if run == 1 and from_front:
            c1 -= below(b1, b0)
            c2 -= below(b2, b0) + below(b2, b1)
            c3 -= below(b3, b0) + below(b3, b1) + below(b3, b2)
        elif run == 1 and a + 4 < n:
            c0 -= below(b0, b1) + below(b0, b2) + below(b0, b3)
            c1 -= below(b1, b2) + below(b1, b3)
            c2 -= below(b2, b3)
        else:
            e0, e1 = load(ends, a * lanes) + flip, load(ends, (a + 1) * lanes) + flip
            e2, e3 = load(ends, (a + 2) * lanes) + flip, load(ends, (a + 3) * lanes) + flip
            side = splat(kind(-1 if from_front else 0))
            for k in range(a, stop):
                b, place = load(ranks, k * lanes), splat(kind(k)) + flip
                c0 -= below(b0, b) & (below(e0, place) ^ side)
                c1 -= below(b1, b) & (below(e1, place) ^ side)
                c2 -= below(b2, b) & (below(e2, place) ^ side)
                c3 -= below(b3, b) & (below(e3, place) ^ side)
        counted, rest = (near, far) if from_front else (far, near)
        store(counted, a * lanes, c0)
        store(counted, (a + 1) * lanes, c1)
        store(counted, (a + 2) * lanes, c2)
        store(counted, (a + 3) * lanes, c3)
        store(rest, a * lanes, top - b0 - c0)
        store(rest, (a + 1) * lanes, top - b1 - c1)
        store(rest, (a + 2) * lanes, top - b2 - c2)
        store(rest, (a + 3) * lanes, top - b3 - c3)


@helper
def table_score(table: Ints, n: int, inside: Any, near: Any, far: Any) -> int:
    """The sum of O ln O over one table, of which `inside` points are as near in x."""
    first_row: int = at(table, near) + at(table, inside - near)
    return first_row + int(at(table, far) + at(table, n - 2 - inside - far))


@helper
def lane_score(n: int, ends: Small, lane: int, near: Small, far: Small, table: Ints) -> int:
    """The sum of O ln O over one lane's tables."""
    # With a constant stride LLVM would gather, which is slower.
    total, lanes = 0, WIDTH // near.itemsize
    for a in range(n - 1):
        here = a * lanes + lane
        inside = np.int64(at(ends, here))
        total += table_score(table, n, inside, np.int64(at(near, here)), np.int64(at(far, here)))
    return total


@helper
def add_entropies(
    planes: Bytes, n: int, near: Small, far: Small, used: int, scratch: Small, sums: Ints
) -> None:
    """Adds the rounded entropies of all the tables' rows, where x has no tied distances.

    There is a sum for each of the first `used` bytes of a vector. The upper byte of a 16-bit
    count is zero, and so is its entropy.
    """
    kind, lanes = near.dtype.type, WIDTH // item_bytes(near)
    for start in range(0, n - 1, 128):  # no more than 16 bits can sum
        low = high = widened(splat(np.uint8(0)))
        for a in range(start, min(start + 128, n - 1)):
            # Both rows have a points.
            margin, c, d = splat(kind(a)), load(near, a * lanes), load(far, (n - 2 - a) * lanes)
            low_c, high_c = look_up(planes, 512 * a, a // 2 + 1, as_bytes(minimum(c, margin - c)))
            low_d, high_d = look_up(planes, 512 * a, a // 2 + 1, as_bytes(minimum(d, margin - d)))
            low += widened(low_c) + widened(low_d)
            high += widened(high_c) + widened(high_d)
        store(scratch, 0, low)
        store(scratch, WIDTH, high)
        for byte in range(used):
            sums[byte] += at(scratch, byte) + 256 * at(scratch, WIDTH + byte)
