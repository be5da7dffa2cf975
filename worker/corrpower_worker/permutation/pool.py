"""The pooled null distribution of a rank statistic on data without ties.

Its value depends on the permutation alone, so replicates draw their permutations from a large
fixed pool, and each value is computed at most once in a process.
"""

from functools import lru_cache

import numpy as np

from corrpower_worker.arrays import Floats, Ints, Keys
from corrpower_worker.data.batch import stream_key
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.streams import shuffles, stream_value
from corrpower_worker.permutation.statistic import Statistic

POOL_BITS = 20
# A new pool now and then lets the pool's own error shrink with the replicates.
REPLICATES_PER_POOL = 2**16


@lru_cache(maxsize=16)  # 8 MB each
def _pool(kind: type[Statistic], key: int) -> Floats:
    """Threads share it without a lock: they can only write the same value to the same place."""
    return np.full(2**POOL_BITS, np.nan)


def pooled_values(statistic: Statistic, rows: Ints, draws: Keys) -> Floats:
    """The statistic for the pool's permutation that each of `draws` picks."""
    batch = statistic.batch
    values = np.empty(draws.shape)
    places = (draws >> np.uint64(64 - POOL_BITS)).view(np.int64)
    numbers = batch.replicates[rows] // REPLICATES_PER_POOL
    for number in range(numbers[0], numbers[-1] + 1):
        part = slice(*np.searchsorted(numbers, [number, number + 1]))
        key = stream_key("pool", batch.source.seed, batch.n, number)
        pool = _pool(type(statistic), key)
        found = pool.take(places[part])
        if (unknown := np.isnan(found)).any():
            missing = places[part][unknown]
            orders = shuffles(_entry_keys(np.uint64(key), missing), batch.n)
            pool[missing] = found[unknown] = statistic.values(rows[:1], orders)[0]
        values[part] = found
    return values


@kernel
def _entry_keys(key: np.uint64, places: Ints) -> Keys:
    keys = np.empty((1, len(places)), np.uint64)
    for i in range(len(places)):
        keys[0, i] = stream_value(key, places[i])
    return keys
