"""How the rates of one cell's tests vary together, from the decision of every replicate."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from corrpower_schema.measures import Array

_WINDOW = 2**13  # replicates at a time, which bounds memory


class Decisions(NamedTuple):
    alpha: int
    test: int
    start: int
    stop: int
    bits: bytes


def covariance(parts: Iterable[Decisions], alphas: int, tests: int) -> Array:
    """[alpha, test, test]. Only the replicates that two tests have both finished tie them."""
    windows = defaultdict(list)
    for part in parts:
        for first in range(part.start - part.start % _WINDOW, part.stop, _WINDOW):
            windows[first].append(part)
    # Of the replicates that a and b have finished: all, those that a rejected, and that both did.
    shared, by_one, by_both = np.zeros((3, alphas, tests, tests))
    for first, own in windows.items():
        size = min(_WINDOW, max(part.stop for part in own) - first)
        rejected, finished = np.zeros((2, alphas, tests, size), np.float32)
        for alpha, test, start, stop, bits in own:
            low, high = max(start, first), min(stop, first + size)
            skipped, offset = divmod(low - start, 8)
            packed = np.frombuffer(bits, np.uint8, offset=skipped)
            unpacked = np.unpackbits(packed, count=offset + high - low, bitorder="little")
            rejected[alpha, test, low - first : high - first] = unpacked[offset:]
            finished[alpha, test, low - first : high - first] = 1
        shared += finished @ finished.mT
        by_one += rejected @ finished.mT
        by_both += rejected @ rejected.mT
    done = np.maximum(shared.diagonal(axis1=1, axis2=2), 1)
    excess = by_both - by_one * by_one.mT / np.maximum(shared, 1)
    return np.asarray(excess / (done[:, :, None] * done[:, None, :]))
