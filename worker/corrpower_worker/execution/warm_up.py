"""Compiles each test's kernels for small samples, or loads them from the cache."""

import numpy as np

from corrpower_schema.spec.declarations import Level
from corrpower_worker.catalog import catalog
from corrpower_worker.data.batch import Batch, Source
from corrpower_worker.data.variable import varies


def compile_kernels() -> None:
    # No effect, a strong effect and ties: together they take every path.
    x, noise = np.random.default_rng(0).standard_normal((2, 3, 12))
    y = np.stack([noise[0], x[1] + noise[1] / 100, noise[2].round()])
    batch = Batch(x, y, np.arange(3), Source(0, "warm-up"))
    for name in catalog().tests:
        evidence = catalog().typical(name).with_default_permutations(99).examine(batch, {})
        evidence.rejects(Level.of(0.05, None), varies(y))
        evidence.pvalues()
