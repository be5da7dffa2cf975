"""How a scenario's data sets are drawn, the same way whichever chunk asks for them."""

from abc import abstractmethod

import numpy as np

from corrpower_schema.declarations import ScenarioDeclaration, digest
from corrpower_worker.arrays import Floats
from corrpower_worker.batch import stream_key

Shape = tuple[int, int]

_VALUES_PER_BLOCK = 2**15


def block_size(n: int) -> int:
    """Replicates are drawn in whole blocks, because a generator for each would be too slow."""
    return max(1, _VALUES_PER_BLOCK // n)


class Scenario(ScenarioDeclaration):
    @abstractmethod
    def draw(self, random: np.random.Generator, shape: Shape) -> tuple[Floats, Floats]:
        """X and Y, with one data set in each row."""

    def replicates(self, seed: int, n: int, start: int, stop: int) -> tuple[Floats, Floats]:
        size, key = block_size(n), digest(self.identity())
        x, y = np.empty((stop - start, n)), np.empty((stop - start, n))
        for first in range(start - start % size, stop, size):
            generator = np.random.SFC64(stream_key("data", seed, key, n, first // size))
            block_x, block_y = self.draw(np.random.Generator(generator), (size, n))
            low, high = max(start, first), min(stop, first + size)
            x[low - start : high - start] = block_x[low - first : high - first]
            y[low - start : high - start] = block_y[low - first : high - first]
        return x, y
