"""Two statistics, in numpy and in numba, a test with its own p-value, and a scenario model."""

import math

import numba
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from corrpower.plugin import PlainPermutationTest, PlainTest, Randomness, Scenario

Floats = NDArray[np.float64]


class Spread(PlainPermutationTest):
    """Whether extreme values of X go with extreme values of Y."""

    name = "spread"

    def measure(self, x: Floats, y: Floats) -> float:
        return abs(float((x * x) @ (y * y)) / len(x) - 1)


@numba.njit(nogil=True)
def _agreement(x: Floats, y: Floats) -> float:
    return abs(np.mean(np.sign(x - np.median(x)) * np.sign(y - np.median(y))))


class Quadrant(PlainPermutationTest):
    """Blomqvist's quadrant count around the two medians."""

    name = "quadrant"
    coefficient_range = (0.0, 1.0)

    def measure(self, x: Floats, y: Floats) -> float:
        return _agreement(x, y)


class FisherZ(PlainTest):
    """Pearson's r, with Fisher's normal approximation."""

    name = "fisher_z"

    @property
    def min_n(self) -> int:
        return 4

    def test(self, x: Floats, y: Floats) -> float:
        r = min(abs(np.corrcoef(x, y)[0, 1]), 1 - 1e-15)
        return math.erfc(math.atanh(r) * math.sqrt((len(x) - 3) / 2))


class Ring(Scenario):
    """Points lay on a circle of radius 1, with normal noise added to both coordinates."""

    model = "ring"
    noise: float = Field(0.2, gt=0, le=100)

    @property
    def independent(self) -> bool:
        return False

    def draw(self, random: Randomness, shape: tuple[int, int]) -> tuple[Floats, Floats]:
        angle = 2 * np.pi * random.random(shape)
        x, y = (f(angle) + self.noise * random.normals(shape) for f in (np.cos, np.sin))
        return x, y
