"""The counts of `side_by_side.py` from a prefix tree, for large n or long runs of ties."""

import numpy as np

from corrpower_worker.arrays import Ints, Positions
from corrpower_worker.kernels.hhg_tables import Small, table_score
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import LANES, at, load, store


@kernel
def cell_sums_by_tree(
    places: Small,
    y_ranks: Small,
    ends: Small,
    runs: Ints,
    table: Ints,
    rows: Ints,
    orders: Positions,
) -> Ints:
    n = orders.shape[2]
    result = np.empty(orders.shape[:2], np.int64)
    # Four fixed levels of 16 children, each of which counts the ranks under its right siblings.
    size = n + LANES - n % LANES
    tree, ranks = np.empty(4 * size, np.int16), np.empty(n, np.uint16)
    steps = (np.arange(2 * LANES) < LANES).astype(np.int16)
    for r, row in enumerate(rows):
        for b in range(orders.shape[1]):
            order, total = orders[r, b], 0
            for centre in range(n):
                placed, ranked = places[row, centre], y_ranks[row, order[centre]]
                for i in range(n):
                    ranks[placed[i]] = ranked[order[i]]
                tree.fill(0)
                end = -1
                for a in range(n - 1):
                    if a > end:
                        end = int(ends[row, centre, a]) if runs[row] > 1 else a
                        for k in range(a, end + 1):
                            for level in range(4):
                                node = np.int64(at(ranks, k)) >> 4 * level
                                group, lane = level * size + (node & -LANES), node & 15
                                store(tree, group, load(tree, group) + load(steps, LANES - lane))
                    rank, near = np.int64(at(ranks, a)), 0
                    for level in range(4):
                        near += at(tree, level * size + (rank >> 4 * level))
                    total += table_score(table, n, end, near, n - 2 - rank - near)
            result[r, b] = total
    return result
