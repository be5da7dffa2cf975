"""Batches of data sets, for driving tests below the public interface."""

import numpy as np

from corrpower_worker.batch import Batch, Source
from corrpower_worker.catalog import catalog
from corrpower_worker.variable import varies

MARGINS = {
    "normal": lambda z: z,
    "likert": lambda z: np.digitize(z, [-1.2, -0.4, 0.4, 1.2]) * 0.1,
    "binary": lambda z: (z > 0.3) * 1.0,
    "one_decimal": lambda z: z.round(1),
    "zero_inflated": lambda z: np.maximum(z - 0.7, 0),
    "outliers": lambda z: np.where(np.abs(z) > 1.8, z * 50, z),
}


def draw(margin, size, n, effect=0.0, seed=0):
    """Data sets with a linear and a U-shaped part, without those that have a constant variable."""
    x, noise = np.random.default_rng([seed, n]).normal(size=(2, size, n))
    x, y = MARGINS[margin](x), MARGINS[margin](noise + effect * (x + (x * x - 1) / 2))
    kept = varies(x) & varies(y)
    return x[kept], y[kept]


def batch_of(x, y, seed=0):
    return Batch(x, y, np.arange(len(x)), Source(seed, "test"))


def named(entry, permutations=199):
    return catalog().test(entry).with_default_permutations(permutations)
