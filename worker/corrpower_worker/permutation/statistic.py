"""What a permutation test gives to the engine."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from corrpower_worker.arrays import Bools, Floats, Ints, Positions
from corrpower_worker.data.batch import Batch
from corrpower_worker.lazy import lazy


class Statistic(ABC):
    """A statistic, set up for a batch, whose large values speak against independence."""

    rank_based: ClassVar[bool] = False
    """Whether, without ties, its values depend on the permutation alone."""

    tolerance: Floats | float
    """Values this close to each other may differ by rounding alone."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    @abstractmethod
    def values(self, rows: Ints, orders: Positions) -> Floats:
        """result[r, b] pairs the i-th smallest x of replicate rows[r] with the y at
        place orders[r, b, i] of its sorted y."""

    @lazy
    def observed(self) -> Floats:
        return self.values(self.batch.rows, self.batch.pairing[:, None]).ravel()

    @property
    def reported(self) -> Floats:
        """The observed statistic on the scale that users know."""
        return self.observed

    @lazy
    def threshold(self) -> Floats:
        """A permuted value from here up counts as at least the observed one."""
        return self.observed - self.tolerance

    def reaches(self, rows: Ints, orders: Positions) -> Bools:
        return self.values(rows, orders) >= self.threshold[rows, None]

    def certified(self, risk: float, permutations: int, allowed: int) -> Bools:
        """Replicates for which it is proven that, but for a chance of `risk`, no more than
        `allowed` of the random permutations would reach the threshold."""
        return np.zeros(self.batch.size, np.bool_)
