"""k ln k in fixed point, so that sums are exact and the same in any order."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import xlogy

from corrpower_worker.arrays import EPSILON, Bytes, Floats, Ints
from corrpower_worker.kernels.byte_shuffle import encode


@lru_cache(maxsize=64)
def entropy_table(n: int) -> tuple[Ints, float]:
    """k ln k for k up to n, and the units in 1: the most for which a whole sum fits 63 bits."""
    unit = 2.0 ** min(40, math.floor(61 - math.log2(n**3 * math.log(n))))
    counts = np.arange(n + 1)
    return np.rint(xlogy(counts, counts) * unit).astype(np.int64), unit


@lru_cache(maxsize=16)
def rounded_entropies(n: int) -> tuple[Bytes, int]:
    """Low and high byte of a ln a - c ln c - (a - c) ln(a - c) at [a, :, c], and its unit."""
    table, _ = entropy_table(n)
    a, c = np.ogrid[: n - 1, :256]
    c = np.minimum(c, a)
    entropies = table[a] - table[c] - table[a - c]
    step = math.ceil(entropies.max() / 65535)
    rounded = (entropies + step // 2) // step
    return encode(np.stack([rounded & 255, rounded >> 8], axis=1).astype(np.uint8)), step


def distance_rounding(ordered: Floats) -> Floats:
    """For each sorted sample, the difference up to which two distances are tied."""
    return 4 * EPSILON * np.maximum(-ordered[:, 0], ordered[:, -1])
