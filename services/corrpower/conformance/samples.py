"""Batches of data sets with and without ties, for driving tests below the public interface."""

from collections.abc import Callable

import numpy as np

from corrpower_worker.arrays import Floats
from corrpower_worker.association.kinds import AssociationTest
from corrpower_worker.catalog import catalog
from corrpower_worker.data.batch import Batch, Source
from corrpower_worker.data.variable import varies

MARGINS: dict[str, Callable[[Floats], Floats]] = {
    "normal": lambda z: z,
    "likert": lambda z: np.digitize(z, [-1.2, -0.4, 0.4, 1.2]) * 0.1,
    "binary": lambda z: (z > 0.3) * 1.0,
    "one_decimal": lambda z: z.round(1),
    "zero_inflated": lambda z: np.maximum(z - 0.7, 0),
    "outliers": lambda z: np.where(np.abs(z) > 1.8, z * 50, z),
}


def draw(margin: str, size: int, n: int, effect: float = 0, seed: int = 0) -> tuple[Floats, Floats]:
    """Data sets with a linear and a U-shaped part, without those that have a constant variable."""
    x, noise = np.random.default_rng([seed, n]).normal(size=(2, size, n))
    x, y = MARGINS[margin](x), MARGINS[margin](noise + effect * (x + (x * x - 1) / 2))
    kept = varies(x) & varies(y)
    return x[kept], y[kept]


def batch_of(x: Floats, y: Floats, seed: int = 0) -> Batch:
    return Batch(x, y, np.arange(len(x)), Source(seed, "conformance"))


def named(name: str, permutations: int = 199) -> AssociationTest:
    return catalog().typical(name).with_default_permutations(permutations)
