"""One variable of a batch of data sets, with the set-up that tests share, each done once."""

import numpy as np

from corrpower_worker.arrays import EPSILON, Bools, Floats, Ints, Positions
from corrpower_worker.data.sorting import Sorting, sort_rows
from corrpower_worker.kernels.jit import kernel, ordered_kernel
from corrpower_worker.lazy import lazy


class Variable:
    def __init__(self, values: Floats) -> None:
        self.values = values

    @lazy
    def _sorting(self) -> Sorting:
        return sort_rows(self.values)

    @property
    def order(self) -> Ints:
        return self._sorting.order

    @property
    def sorted(self) -> Floats:
        return self._sorting.ordered

    @property
    def below(self) -> Positions:
        """For each sorted value, how many are smaller."""
        return self._sorting.below

    @property
    def up_to(self) -> Positions:
        """For each sorted value, how many are no larger."""
        return self._sorting.up_to

    @property
    def tied(self) -> Bools:
        return self._sorting.tied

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
    rows, n = values.shape
    result = np.empty(rows, np.bool_)
    for row in range(rows):
        differing = 0
        # A branch for each value would be unpredictable with ties, and a few nearly always tell.
        for i in range(min(n, 8)):
            differing += values[row, i] != values[row, 0]
        for i in range(8, 0 if differing else n):
            differing += values[row, i] != values[row, 0]
        result[row] = differing > 0
    return result
