"""What each cell's matching nulls say: a test's size there, and its power at the right size."""

from collections.abc import Mapping

import numpy as np

from corrpower_schema.measures import Array


class Matching:
    """Groups the cells of each test by their n and their matching null."""

    def __init__(self, truths: Mapping[str, Array], sizes: list[int]) -> None:
        keys = truths["null_key"]
        _, by_key = np.unique(keys, return_inverse=True)
        _, by_n = np.unique(sizes, return_inverse=True)
        codes = (by_key * len(sizes) + by_n[:, None]) * keys.shape[1] + np.arange(keys.shape[1])
        self.groups = np.unique(codes, return_inverse=True)[1]
        self._on_edge = truths["on_edge"]

    def pooled(self, counts: Array) -> Array:
        """For each cell and test, the sum of `counts` over the null cells that match it."""
        sums = np.zeros((self.groups.max() + 1, *counts.shape[2:]))
        np.add.at(sums, self.groups[self._on_edge], np.nan_to_num(counts[self._on_edge]))
        return np.asarray(sums[self.groups])


def adjusted_power(own: Array, null: Array, alpha: float) -> tuple[float, float]:
    """The power at the cut-off that gives size alpha, and its standard error, from histograms of
    p-values that start at the smallest. NaN if the null ties more than alpha at that end."""
    if not (own.any() and null.any()):
        return np.nan, np.nan
    size, power = (np.cumsum(counts) / counts.sum() for counts in (null, own))
    if size[np.argmax(size > 0)] > alpha:
        return np.nan, np.nan
    # The cut-off is uncertain by as much as moves the size by its own standard error.
    error = np.sqrt(alpha * (1 - alpha) / null.sum())
    low, rate, high = np.interp([alpha - 2 * error, alpha, alpha + 2 * error], size, power)
    return rate, np.sqrt(rate * (1 - rate) / own.sum() + ((high - low) / 4) ** 2)
