"""The byte-sized case of `lanes.py`, with its two scalar loops done by byte shuffles.

Ranks are fetched for 32 places of one centre at a time, and then transposed. Scores are first
summed from 16-bit tables; only a sum too near the threshold is done again exactly.
"""

import math
from functools import lru_cache

import numpy as np

from corrpower_worker.arrays import Bytes, Floats, Ints, Positions
from corrpower_worker.association.hhg.scores import entropy_table
from corrpower_worker.kernels.byte_shuffle import GROUP, add_bytes, encode, look_up, transpose
from corrpower_worker.kernels.hhg_tables import count_farther, sum_scores
from corrpower_worker.kernels.jit import helper, kernel
from corrpower_worker.kernels.simd import at, load, load_four, minimum, splat, store


@kernel
def encode_rows(tables: Bytes) -> None:
    for i in range(tables.shape[0]):
        for j in range(tables.shape[1]):
            encode(tables[i, j], tables[i, j])


@lru_cache(maxsize=16)
def tables(n: int) -> tuple[Bytes, int]:
    """Low and high byte of a ln a - c ln c - (a - c) ln(a - c) at [a, :, c], and its unit."""
    table, _ = entropy_table(n)
    a, c = np.ogrid[: n - 1, :128]
    c = np.minimum(c, a)
    entropies = table[a] - table[c] - table[a - c]
    step = math.ceil(entropies.max() / 65535)
    rounded = (entropies + step // 2) // step
    planes = np.stack([rounded & 255, rounded >> 8], axis=1).astype(np.uint8)
    encode_rows(planes)
    return planes, step


@helper
def _entropies(planes: Bytes, n: int, counts: Bytes, is_far: bool, keep: Bytes, sums: Ints) -> int:
    """The sum of the tabulated entropies. `keep` masks the lanes beyond the last centre."""
    sums.fill(0)
    low = high = load_four(sums, 0)
    width = counts.shape[1]
    for first in range(0, width, 32):
        mask = load(keep, first)
        for a in range(n - 1):
            margin, count = n - 2 - a if is_far else a, load(counts, a * width + first)
            smaller = minimum(count, splat(np.uint8(margin)) - count) & mask
            start, size = 256 * margin, min(margin // 2 + 1, 128)
            low_bytes, high_bytes = look_up(planes, size, start, smaller, start + 128, smaller)
            low, high = add_bytes(low, low_bytes), add_bytes(high, high_bytes)
    store(sums, 0, low)
    store(sums, 4, high)
    return int(sums[:4].sum() + 256 * sums[4:].sum())


@kernel
def cell_sums(
    nearest: Bytes,
    y_ranks: Bytes,
    ends: Bytes,
    runs: Ints,
    table: Ints,
    planes: Bytes,
    step: int,
    cuts: Floats,
    rows: Ints,
    orders: Positions,
) -> Ints:
    n, width = orders.shape[2], nearest.shape[2]
    result, sums = np.empty(orders.shape[:2], np.int64), np.empty(8, np.int64)
    plain, order, keep = (
        np.zeros(width, np.uint8),
        np.zeros(width, np.uint8),
        np.zeros(width, np.uint8),
    )
    for i in range(n):
        keep[i] = 255
    by_centre, ranks = np.zeros((32, width), np.uint8), np.zeros((width + 3, 32), np.uint8)
    near, far = np.empty((n + 3, width), np.uint8), np.empty((n + 3, width), np.uint8)
    margins = 2 * n * table[: n - 1].sum()
    for r, row in enumerate(rows):
        x, y, row_ends = nearest[row], y_ranks[row], ends[min(row, len(ends) - 1)]
        for b in range(orders.shape[1]):
            for i in range(n):
                plain[i] = orders[r, b, i]
            encode(plain, order)
            for first in range(0, n, 32):
                for lane in range(0, min(32, n - first), 2):
                    centre = first + lane
                    y0, y1 = at(plain, centre) * width, at(plain, centre + 1) * width
                    for a in range(0, n - 1, 32):
                        x0, x1 = load(x, centre * width + a), load(x, (centre + 1) * width + a)
                        partners0, partners1 = look_up(order, n, 0, x0, 0, x1)
                        ranks0, ranks1 = look_up(y, n, y0, partners0, y1, partners1)
                        store(by_centre, lane * width + a, ranks0)
                        store(by_centre, (lane + 1) * width + a, ranks1)
                for a in range(0, n - 1, GROUP):
                    transpose(by_centre, a, width, ranks, 32 * a)
                count_farther(ranks, n, row_ends, first, runs[row], near, far, first)
            if runs[row] == 1:
                entropy = _entropies(planes, n, near, False, keep, sums)
                entropy += _entropies(planes, n, far, True, keep, sums)
                result[r, b] = margins - step * entropy
                # Each of the 2n(n - 1) entries is within half a step.
                if abs(result[r, b] - cuts[r]) > step * n * n:
                    continue
            result[r, b] = sum_scores(n, row_ends, 0, n, near, far, table)
    return result
