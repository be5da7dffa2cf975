"""Sorts and ranks each row, a few times faster than by numpy's `argsort`.

Categories are counted. For other values, numpy sorts plain integers much faster, so each value's
leading bits are joined with its place, and those keys are sorted. The values then judge: a row that
the keys got wrong is sorted again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corrpower_worker.arrays import Bools, Floats, Ints, Positions, Reals
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import at

_LARGEST_CATEGORY = 2**30
_FEWEST_VALUES = 2000
_COUNTED_UP_TO = 12
_SINGLES_UP_TO = 256


class Sorting(NamedTuple):
    order: Ints
    ordered: Floats
    below: Positions
    up_to: Positions
    tied: Bools


def sort_rows(values: Floats) -> Sorting:
    if values.size and float(values[0, 0]).is_integer():
        low, high, whole = _extent(values)
        if whole and high - low < values.shape[1] + 8:
            return Sorting(*_sort_categories(values, low, int(high - low) + 1))
    order = _argsort(values)
    return Sorting(order, *_find_ties(values, order))


@kernel
def _extent(values: Floats) -> tuple[int, int, bool]:
    """The lowest and the highest value, if all are small whole numbers."""
    low, high, others = np.int32(_LARGEST_CATEGORY), np.int32(-_LARGEST_CATEGORY), 0
    for row in range(len(values)):
        for i in range(values.shape[1]):
            value = values[row, i]
            whole = np.int32(value if abs(value) < _LARGEST_CATEGORY else 0)
            low, high, others = min(low, whole), max(high, whole), others + (whole != value)
    return int(low), int(high), others == 0


@kernel
def _sort_categories(
    values: Floats, low: int, count: int
) -> tuple[Ints, Floats, Positions, Positions, Bools]:
    rows, n = values.shape
    order, ordered = np.empty((rows, n), np.int64), np.empty((rows, n))
    tied = np.empty(rows, np.bool_)
    below, up_to = np.empty((rows, n), np.uint32), np.empty((rows, n), np.uint32)
    sizes, starts = np.zeros(count, np.uint32), np.zeros(count + 1, np.uint32)
    categories, earlier = np.empty(n, np.uint32), np.empty(n, np.uint32)
    for row in range(rows):
        for i in range(n):
            categories[i] = category = np.uint32(np.int64(values[row, i]) - low)
            earlier[i] = sizes[category]
            sizes[category] += 1
        total = repeated = 0
        for k in range(count):
            total, repeated = total + sizes[k], repeated + (sizes[k] > 1)
            starts[k + 1], sizes[k] = total, 0
        tied[row] = repeated > 0
        for i in range(n):
            start, stop = starts[categories[i]], at(starts, categories[i] + 1)
            place = start + earlier[i]
            order[row, place], ordered[row, place] = i, values[row, i]
            below[row, place], up_to[row, place] = start, stop
    return order, ordered, below, up_to, tied


@kernel
def _find_ties(values: Floats, order: Ints) -> tuple[Floats, Positions, Positions, Bools]:
    rows, n = values.shape
    ordered = np.empty((rows, n))
    below, up_to = np.empty((rows, n), np.uint32), np.empty((rows, n), np.uint32)
    tied = np.zeros(rows, np.bool_)
    for row in range(rows):
        for i in range(n):
            ordered[row, i] = values[row, np.uint64(order[row, i])]
        ties = 0
        for i in range(n - 1):
            ties += ordered[row, i] == ordered[row, i + 1]
        tied[row] = ties > 0
        if not ties:
            for i in range(n):
                below[row, i], up_to[row, i] = i, i + 1
            continue
        # Without branches, which ties would make unpredictable.
        start, stop, below[row, 0], up_to[row, n - 1] = 0, 0, 0, n
        for i in range(1, n):
            left, right = row * n + i, row * n + n - i
            start = i if at(ordered, left) != at(ordered, left - 1) else start
            stop = i if at(ordered, right) != at(ordered, right - 1) else stop
            below[row, np.uint64(i)], up_to[row, np.uint64(n - 1 - i)] = start, n - stop
    return ordered, below, up_to, tied


def _argsort(values: Floats) -> Ints:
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
