"""Data sets of one size that are tested together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from corrpower_schema.spec.fields import digest
from corrpower_worker.arrays import Floats, Ints, Keys, Positions
from corrpower_worker.data.variable import Variable
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.streams import stream_value
from corrpower_worker.lazy import lazy


@lru_cache(maxsize=1024)
def stream_key(*content: str | int) -> int:
    """Streams are named by what they are for, never by a position in a study."""
    return int(digest(content), 16)


def carry_on() -> None:
    """The checkpoint of work that is never abandoned."""


@dataclass(frozen=True)
class Source:
    """Where data sets come from, which decides their permutations."""

    seed: int
    scenario: str
    checkpoint: Callable[[], None] = carry_on
    """Called between kernels; it raises to abandon the work."""


class Batch:
    """Replicates in which neither variable is constant."""

    def __init__(
        self,
        x: Floats,
        y: Floats,
        replicates: Ints,
        source: Source,
        covariates: Sequence[Floats] = (),
    ) -> None:
        self.x, self.y = Variable(x), Variable(y)
        self.size, self.n = len(x), int(x.shape[1])
        self.rows = np.arange(self.size)
        self.replicates = replicates
        self.source = source
        self.covariates = covariates
        """Each is shaped as x is."""

    @lazy
    def all_values(self) -> Floats:
        """[variable, row, observation] of x, y and the covariates."""
        return np.stack([self.x.values, self.y.values, *self.covariates])

    @lazy
    def all_ranks(self) -> Ints:
        """Likewise, with 2 midrank - 1 for each value."""
        ranks = np.empty((2 + len(self.covariates), self.size, self.n), np.int64)
        for own, v in zip(ranks, [self.x, self.y, *map(Variable, self.covariates)], strict=True):
            np.put_along_axis(own, v.order, v.below + v.up_to, axis=1)
        return ranks

    @lazy
    def pairing(self) -> Positions:
        """For the i-th smallest x, the place of its y among the sorted y.

        The data are one permutation between the two sorted samples, so a single kernel gives
        both the observed statistic and the permuted ones.
        """
        return _pair(self.x.order, self.y.order)

    @lazy
    def keys(self) -> Keys:
        """The key of each replicate's stream of permutations."""
        key = stream_key("permutations", self.source.seed, self.source.scenario, self.n)
        return _replicate_keys(np.uint64(key), self.replicates)


@kernel
def _pair(x_order: Ints, y_order: Ints) -> Positions:
    rows, n = x_order.shape
    pairing, y_place = np.empty((rows, n), np.uint32), np.empty(n, np.uint32)
    for row in range(rows):
        for i in range(n):
            y_place[np.uint64(y_order[row, i])] = i
        for i in range(n):
            pairing[row, i] = y_place[np.uint64(x_order[row, i])]
    return pairing


@kernel
def _replicate_keys(key: np.uint64, replicates: Ints) -> Keys:
    keys = np.empty(len(replicates), np.uint64)
    for row in range(len(replicates)):
        keys[row] = stream_value(key, replicates[row])
    return keys
