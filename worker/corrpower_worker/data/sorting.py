"""The order of each row's values, a few times faster than numpy's `argsort`.

numpy sorts plain integers much faster. So each value's leading bits are joined with its place, and
those keys are sorted. The values then judge: a row that the keys got wrong is sorted again.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corrpower_worker.arrays import Bools, Floats, Ints, Reals
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import at

_FEWEST_VALUES = 2000
_COUNTED_UP_TO = 12
_SINGLES_UP_TO = 256


def argsort_rows(values: Floats) -> Ints:
    if values.size < _FEWEST_VALUES:
        return values.argsort(axis=1)
    if (n := values.shape[1]) <= _COUNTED_UP_TO:
        return _by_counting(values)
    keys = np.empty(values.shape, np.int32 if n <= _SINGLES_UP_TO else np.int64)
    mask = (1 << (n - 1).bit_length()) - 1
    _fill_keys(values, mask, keys, np.empty(n, f"f{keys.itemsize}"))
    keys.sort(axis=1)
    order, wrong = _read_keys(values, mask, keys)
    order[wrong] = values[wrong].argsort(axis=1)
    return order


@kernel
def _by_counting(values: Floats) -> Ints:
    """With the rows in the lanes of a vector."""
    rows, n = values.shape
    order, block = np.empty((rows, n), np.int64), 64
    columns, places = np.zeros((n, block)), np.empty(block, np.uint64)
    for top in range(0, rows, block):
        used = min(block, rows - top)
        for lane in range(used):
            for i in range(n):
                columns[i, lane] = values[top + lane, i]
        for i in range(n):
            places.fill(0)
            for j in range(i):
                for lane in range(block):
                    places[lane] += columns[j, lane] <= columns[i, lane]
            for j in range(i + 1, n):
                for lane in range(block):
                    places[lane] += columns[j, lane] < columns[i, lane]
            for lane in range(used):
                order[top + lane, places[lane]] = i
    return order


@kernel
def _fill_keys(values: Floats, mask: int, keys: NDArray[Any], scratch: Reals) -> None:
    bits, magnitude = scratch.view(keys.dtype), np.iinfo(keys.dtype).max
    for row in range(len(values)):
        first = values[row, 0]  # an offset would use up the leading bits
        for i in range(len(bits)):
            scratch[i] = values[row, i] - first
        for i in range(len(bits)):
            # As integers, negative floats run backwards.
            keys[row, i] = (bits[i] ^ (magnitude if bits[i] < 0 else 0)) & ~mask | i


@kernel
def _read_keys(values: Floats, mask: int, keys: NDArray[Any]) -> tuple[Ints, Bools]:
    rows, n = keys.shape
    order, wrong = np.empty((rows, n), np.int64), np.zeros(rows, np.bool_)
    for row in range(rows):
        v, own, places, close = values[row], keys[row], order[row], 0
        for i in range(n):
            places[i] = own[i] & mask
        for i in range(n - 1):
            close += own[i] | mask == own[i + 1] | mask
        descents = 0
        for i in range(n - 1 if close else 0):
            descents += at(v, places[i]) > at(v, places[i + 1])
        wrong[row] = descents > 0
    return order, wrong
