"""Which permutations each replicate gets. They depend on the replicate, never on the test."""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from corrpower_worker.arrays import Ints, Keys, Positions
from corrpower_worker.data.batch import Batch
from corrpower_worker.kernels.simd import LANES
from corrpower_worker.kernels.streams import shuffles, stream_values

# One kernel call stays in the cache, and returns soon enough for Ctrl-C.
_POSITIONS_PER_CALL = 2**18
_SECONDS_PER_CALL = 0.4


def enumerates(n: int, permutations: int) -> bool:
    return n < 20 and math.factorial(n) <= permutations


@lru_cache(maxsize=8)
def _all_orders(n: int) -> Positions:
    return np.array(list(itertools.permutations(range(n))), np.uint32)


class Permutations:
    def __init__(self, batch: Batch, wanted: int, seconds_each: float) -> None:
        self._batch = batch
        self.enumerated = enumerates(batch.n, wanted)
        self.total = math.factorial(batch.n) if self.enumerated else wanted
        # Random permutations are joined by the observed one; an enumeration holds it already.
        self.extra = 0 if self.enumerated else 1
        per_call = max(1, int(min(_POSITIONS_PER_CALL / batch.n, _SECONDS_PER_CALL / seconds_each)))
        self._per_call = per_call - per_call % LANES or per_call

    def tiles(self, rows: int, start: int, stop: int) -> Iterator[tuple[slice, int, int]]:
        """Splits permutations `start` up to `stop` of so many rows into kernel calls."""
        width = min(stop - start, self._per_call)
        height = self._per_call // width
        for top in range(0, rows, height):
            for left in range(start, stop, width):
                self._batch.source.checkpoint()
                yield slice(top, top + height), left, min(left + width, stop)

    def draws(self, rows: Ints, start: int, stop: int) -> Keys:
        return stream_values(self._batch.keys[rows], start, stop)

    def orders(self, rows: Ints, start: int, stop: int) -> Positions:
        if self.enumerated:
            return np.tile(_all_orders(self._batch.n)[start:stop], (len(rows), 1, 1))
        return shuffles(self.draws(rows, start, stop), self._batch.n)
