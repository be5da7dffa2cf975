"""One variable of a batch of data sets, with the set-up that tests share, each done once."""

import numpy as np

from corrpower_worker.arrays import EPSILON, Bools, Floats, Ints, Positions
from corrpower_worker.data.sorting import argsort_rows
from corrpower_worker.kernels.jit import kernel, ordered_kernel
from corrpower_worker.kernels.simd import at
from corrpower_worker.lazy import lazy


class Variable:
    def __init__(self, values: Floats) -> None:
        self.values = values

    @lazy
    def order(self) -> Ints:
        return argsort_rows(self.values)

    @lazy
    def _sorting(self) -> tuple[Floats, Positions, Positions, Bools]:
        return _sort(self.values, self.order)

    @property
    def sorted(self) -> Floats:
        return self._sorting[0]

    @property
    def below(self) -> Positions:
        """For each sorted value, how many are smaller."""
        return self._sorting[1]

    @property
    def up_to(self) -> Positions:
        """For each sorted value, how many are no larger."""
        return self._sorting[2]

    @property
    def tied(self) -> Bools:
        return self._sorting[3]

    @lazy
    def _scaling(self) -> tuple[Floats, Floats]:
        return _standardize(self.sorted)

    @property
    def standardized(self) -> Floats:
        """The sorted values with mean 0 and mean square 1."""
        return self._scaling[0]

    @property
    def rounding(self) -> Floats:
        """How far the rounding of the input can have moved a standardized value."""
        return self._scaling[1]


@kernel
def _sort(values: Floats, order: Ints) -> tuple[Floats, Positions, Positions, Bools]:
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


@ordered_kernel
def _standardize(ordered: Floats) -> tuple[Floats, Floats]:
    rows, n = ordered.shape
    scaled, rounding = np.empty((rows, n)), np.empty(rows)
    for row in range(rows):
        # Taking the median off first is exact where an offset dwarfs the spread.
        median, mean, squares = ordered[row, n // 2], 0.0, 0.0
        # A power of two changes no digit, and keeps the squares within range.
        largest = max(-ordered[row, 0], ordered[row, n - 1])
        unit = 2.0**600 if largest < 1e-100 else 2.0**-600 if largest > 1e100 else 1.0
        for i in range(n):
            mean += (ordered[row, i] - median) * unit
        mean /= n
        for i in range(n):
            scaled[row, i] = (ordered[row, i] - median) * unit - mean
            squares += scaled[row, i] ** 2
        per_sd = np.sqrt(n / squares)
        for i in range(n):
            scaled[row, i] *= per_sd
        rounding[row] = EPSILON * (largest * unit) * per_sd
    return scaled, rounding


@kernel
def varies(values: Floats) -> Bools:
    """Which rows are not constant."""
    result = np.zeros(len(values), np.bool_)
    for row in range(len(values)):
        for i in range(1, values.shape[1]):
            if values[row, i] != values[row, 0]:
                result[row] = True
                break
    return result
