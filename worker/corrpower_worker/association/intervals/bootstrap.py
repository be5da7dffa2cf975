"""The percentile and the BCa interval, from resampled pairs.

A resample is a vector of counts, one for each pair, and so is a jackknife sample. Neighbouring
replicates share their counts. Their pairs come in random order, so that ties no two together.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from corrpower_worker.arrays import Floats, Ints
from corrpower_worker.association.intervals.confidence import Confidence
from corrpower_worker.data.batch import Batch, stream_key
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import LANES
from corrpower_worker.kernels.streams import stream_value
from corrpower_worker.lazy import lazy

Weighted = Callable[[Ints, Floats], Floats]
"""Given rows of a batch and counts[tile, pair, lane]: the coefficient for [row, tile and lane],
or NaN where a variable is constant."""

_REPLICATES_SHARING = 128
_COUNTS_PER_CALL = 2**14
_TIE = 1e-12


class Resamples:
    """The coefficient in each resample of each replicate."""

    def __init__(self, batch: Batch, weighted: Weighted, count: int) -> None:
        self._batch, self._weighted, self._count = batch, weighted, count

    @lazy
    def sorted(self) -> Floats:
        """Those in which it is undefined come last, and are left out."""
        source = self._batch.source

        def counts(group: int, first: int, tiles: int) -> Floats:
            key = stream_key("resamples", source.seed, source.scenario, self._batch.n, group)
            return _drawn_counts(np.uint64(key), first, tiles, self._batch.n)

        values = self._values(self._count, counts)
        values.sort()
        return values

    @lazy
    def defined(self) -> Ints:
        return self.count_below(np.inf)

    def count_below(self, values: Floats | float) -> Ints:
        return _count_below(self.sorted, np.zeros(self._batch.size) + values)

    @lazy
    def acceleration(self) -> Floats:
        n = self._batch.n
        values = self._values(n, lambda _, first, tiles: _jackknife_counts(first, tiles, n))
        gaps = values.mean(axis=1, keepdims=True) - values
        squares = gaps * gaps
        spread = squares.sum(axis=1)
        return np.asarray(np.vecdot(squares, gaps) / (6 * np.maximum(spread, n * _TIE**2) ** 1.5))

    def _values(self, total: int, counts: Callable[[int, int, int], Floats]) -> Floats:
        batch = self._batch
        values, tiles = np.empty((batch.size, total)), 1 + _COUNTS_PER_CALL // (LANES * batch.n)
        groups, starts = np.unique(batch.replicates // _REPLICATES_SHARING, return_index=True)
        for group, rows in zip(groups.tolist(), np.split(batch.rows, starts[1:]), strict=True):
            for first in range(0, total, tiles * LANES):
                batch.source.checkpoint()
                width = min(tiles * LANES, total - first)
                found = self._weighted(rows, counts(group, first, -(-width // LANES)))
                values[rows[0] : rows[-1] + 1, first : first + width] = found[:, :width]
        return values


class Percentile(Confidence):
    """Quantiles run straight between neighbouring resamples, as R's and numpy's do."""

    def __init__(self, resamples: Resamples) -> None:
        self.resamples = resamples

    def _at(self, places: Ints) -> Floats:
        values, last = self.resamples.sorted, self.resamples.defined - 1
        return np.asarray(values[np.arange(len(values)), places.clip(0, np.maximum(last, 0))])

    def quantile(self, shares: Floats | float) -> Floats:
        position = shares * (self.resamples.defined - 1.0)
        below = np.nan_to_num(position).astype(np.int64)
        return self._at(below) + (position - below) * (self._at(below + 1) - self._at(below))

    def limit(self, share: float) -> Floats:
        return self.quantile(share)

    def tails(self, value: float) -> tuple[Floats, Floats]:
        def share(value: float) -> Floats:
            above, last = self.resamples.count_below(value), self.resamples.defined - 1
            low, high = self._at(above - 1), self._at(above)
            position = above - 1 + (value - low) / np.maximum(high - low, _TIE)
            return np.where(last > 0, position / np.maximum(last, 1), np.nan).clip(0, 1)

        return share(value + _TIE), 1 - share(value - _TIE)


class Bca(Percentile):
    """Efron's bias-corrected and accelerated interval."""

    def __init__(self, resamples: Resamples, observed: Floats) -> None:
        super().__init__(resamples)
        self._observed = observed

    @lazy
    def _bias(self) -> Floats:
        below = sum(self.resamples.count_below(self._observed + tie) for tie in (-_TIE, _TIE))
        bias = ndtri(below / (2 * np.maximum(self.resamples.defined, 1)))
        return np.where(np.isfinite(bias), bias, np.nan)

    def limit(self, share: float) -> Floats:
        z = self._bias + ndtri(share)
        # Past the pole of the correction, the limit is the most extreme resample.
        stretch = np.maximum(1 - self.resamples.acceleration * z, _TIE)
        return self.quantile(ndtr(self._bias + z / stretch))

    def tails(self, value: float) -> tuple[Floats, Floats]:
        def uncorrected(z: Floats) -> Floats:
            moved = z.clip(-40, 40) - self._bias
            stretch = np.maximum(1 + self.resamples.acceleration * moved, _TIE)
            return np.where(np.isinf(z), z, moved / stretch) - self._bias

        below, above = super().tails(value)
        return ndtr(uncorrected(ndtri(below))), ndtr(-uncorrected(-ndtri(above)))


@kernel
def _drawn_counts(key: np.uint64, first: int, tiles: int, n: int) -> Floats:
    counts = np.zeros((tiles, n, LANES))
    for resample in range(tiles * LANES):
        own, (tile, lane) = stream_value(key, first + resample), divmod(resample, LANES)
        for draw in range(n):
            pair = ((stream_value(own, draw) >> np.uint64(32)) * np.uint64(n)) >> np.uint64(32)
            counts[tile, pair, lane] += 1
    return counts


def _jackknife_counts(first: int, tiles: int, n: int) -> Floats:
    left_out = np.arange(first, first + tiles * LANES).reshape(tiles, 1, LANES) % n
    return np.asarray(np.arange(n)[:, None] != left_out, np.float64)


@kernel
def _count_below(ordered: Floats, values: Floats) -> Ints:
    counts = np.empty(len(values), np.int64)
    for row in range(len(values)):
        counts[row] = np.searchsorted(ordered[row], values[row])
    return counts
