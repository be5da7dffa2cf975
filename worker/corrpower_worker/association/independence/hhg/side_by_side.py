"""HHG with one centre under one permutation to each lane of a vector.

A point's table follows from two counts of the points that are farther in y: those as near in x
(`near`) and those farther in x too (`far`). The two have a known sum, so only the shorter side of
the centre's list is counted. The work is cubic, but so wide that it wins up to n in the thousands.

Lanes that share a centre share its list, so nothing is looked up point by point: one transposition
permutes the matrix of y ranks, and another lays the permutations side by side in the list's order.
"""

import numpy as np

from corrpower_worker.arrays import Bytes, Ints, Positions
from corrpower_worker.kernels.byte_shuffle import AVAILABLE
from corrpower_worker.kernels.hhg_tables import Small, add_entropies, count_farther, lane_score
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import WIDTH, item_bytes
from corrpower_worker.kernels.transposition import PIECE, PIECES, transpose


@kernel
def _aligned_zeros(size: int, like: Small) -> Small:
    """It starts on a cache line: a vector that straddles two costs double."""
    space = np.zeros(size + 64, like.dtype)
    return space[-np.int64(space.ctypes.data) % 64 // item_bytes(space) :]


@kernel
def _lane_lists(n: int, like: Small) -> tuple[Small, Small, Small, Small]:
    """Four lists with a vector to each place."""
    size = (n + 3) * (WIDTH // item_bytes(like))
    lists = _aligned_zeros(4 * size, like)
    return lists[:size], lists[size : 2 * size], lists[2 * size : 3 * size], lists[3 * size :]


@kernel
def cell_sums_by_centres(
    places: Small,
    y_ranks: Small,
    ends: Small,
    runs: Ints,
    table: Ints,
    rows: Ints,
    orders: Positions,
) -> Ints:
    """The exact sums for a lone permutation, such as the data's own. Its centres fill the lanes."""
    n, lanes = orders.shape[2], WIDTH // item_bytes(places)
    ranks, near, far, lane_ends = _lane_lists(n, places)
    result = np.zeros((len(rows), 1), np.int64)
    for r, row in enumerate(rows):
        order, y, run = orders[r, 0], y_ranks[row], runs[row]
        for a in range(n - 1):
            lane_ends[a * lanes : (a + 1) * lanes].fill(a)
        for first in range(0, n, lanes):
            centres = min(lanes, n - first)
            for lane in range(centres):
                placed, column = places[row, first + lane], order[first + lane]
                for i in range(n):
                    ranks[np.uint64(placed[i] * lanes + lane)] = y[order[i], column]
                for a in range(n - 1 if run > 1 else 0):
                    lane_ends[a * lanes + lane] = ends[row, first + lane, a]
            count_farther(ranks, n, lane_ends, run, near, far)
            for lane in range(centres):
                result[r, 0] += lane_score(n, lane_ends, lane, near, far, table)
    return result


@kernel
def cell_sums_by_lanes(
    places: Small,
    y_ranks: Small,
    ends: Small,
    runs: Ints,
    table: Ints,
    planes: Bytes,
    step: int,
    rows: Ints,
    orders: Positions,
) -> Ints:
    """y_ranks has a centre to each column. With a `step`, a row whose x has no tied distances is
    summed from the rounded `planes`."""
    n, width = orders.shape[2], places.shape[2]
    side, lanes = PIECE // item_bytes(places), WIDTH // item_bytes(places)
    # A strip holds `side` columns of one permuted matrix. An odd count of lines spreads the strips
    # over the cache.
    strip, strips = (n // PIECES + 1 | 1) * lanes, -(-n // side)
    permuted = _aligned_zeros(strips * side * strip, places)
    ranks, near, far, lane_ends = _lane_lists(n, places)
    partner, owner = np.zeros(width, np.uint16), np.full(width, n, np.uint16)
    each = np.arange(side).astype(np.uint16)
    scratch, sums = np.empty(2 * WIDTH, np.uint16), np.empty(WIDTH, np.int64)
    result, margins = np.zeros(orders.shape[:2], np.int64), 2 * n * table[: n - 1].sum()
    for r, row in enumerate(rows):
        x, y, run = places[row], y_ranks[row], runs[row]
        rounded = step > 0 and run == 1
        for a in range(n - 1):
            lane_ends[a * lanes : (a + 1) * lanes].fill(a)
        for first in range(0, orders.shape[1], side):
            count = min(side, orders.shape[1] - first)
            for b in range(count):
                for i in range(n):
                    partner[i] = orders[r, first + b, i]
                    owner[partner[i]] = i
                for s in range(strips):
                    start = (s * side + b) * strip
                    for d in range(0, n, lanes):
                        source = (d, width, partner, s * side)
                        transpose(y, source, permuted, (start, side, owner, d, 0, side))
            sums.fill(0)
            for centre in range(0, n, PIECES):
                centres = min(PIECES, n - centre)
                for s in range(strips):
                    source = (s * side * strip + centre * side, strip, each, 0)
                    target = (0, lanes, x, centre * width + s * side, side, width)
                    transpose(permuted, source, ranks, target)
                for a in range(n - 1 if run > 1 else 0):
                    for q in range(centres):
                        here = a * lanes + q * side
                        lane_ends[here : here + side].fill(ends[row, centre + q, a])
                count_farther(ranks, n, lane_ends, run, near, far)
                if AVAILABLE and rounded:
                    add_entropies(planes, n, near, far, centres * PIECE, scratch, sums)
                    continue
                for q in range(centres):
                    for b in range(count):
                        score = lane_score(n, lane_ends, q * side + b, near, far, table)
                        result[r, first + b] += score
            for b in range(count if rounded else 0):
                result[r, first + b] = margins - step * sums[b * item_bytes(places) :: PIECE].sum()
    return result
