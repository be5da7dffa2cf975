"""A model with its options applied: its population, and how its replicates are drawn."""

from typing import Any

import numpy as np

from corrpower_schema.spec.fields import describe, digest
from corrpower_schema.truth import Population
from corrpower_worker.arrays import Floats
from corrpower_worker.data.batch import stream_key
from corrpower_worker.data.randomness import Randomness
from corrpower_worker.scenarios.measurement import measurement_of
from corrpower_worker.scenarios.model import Model

_VALUES_PER_BLOCK = 2**15
# A correlation that is found numerically counts as zero below this.
_NUMERICALLY_ZERO = 0.002


def block_size(n: int) -> int:
    """Replicates are drawn in whole blocks, because a generator for each would be too slow."""
    return max(1, _VALUES_PER_BLOCK // n)


class Scenario(Model):
    @property
    def _reshaped(self) -> bool:
        return any((self.range_restriction, self.floor, self.ceiling, self.likert))

    @property
    def _measured(self) -> bool:
        return self._reshaped or any((self.reliability, self.outliers))

    @property
    def calibrated(self) -> bool:
        return self._measured or self.exact_r is None

    @property
    def min_n(self) -> int:
        return 1 + ((self.outliers and self.outliers.count) or 0)

    def population(self, n: int) -> Population:
        measurement = measurement_of(self) if self.calibrated else None
        r, rank_r = self.exact_r, 0.0
        independent = self.independent or (measurement is not None and measurement.independent)
        if measurement and (self._reshaped or r is None):
            r, rank_r = measurement.correlation, measurement.rank_correlation
            if r is not None:
                r = 0.0 if independent or abs(r) < _NUMERICALLY_ZERO else round(r, 4)
        elif r and self.reliability:
            r *= ((self.reliability.x or 1) * (self.reliability.y or 1)) ** 0.5
        if self.dependence == "removed":
            return Population(True, None if r is None else 0.0)
        if self.outliers and r is not None:
            r = self.outliers.correlation(r, n)
        shared_outliers = self.outliers is not None and all(self.outliers.shifts)
        ranks_correlate = abs(rank_r) >= _NUMERICALLY_ZERO
        return Population(independent and not shared_outliers, r, ranks_correlate)

    def seconds(self, n: int) -> float:
        draws = 1 / self.range_restriction.kept if self.range_restriction else 1
        each = 1.2e-8 * draws + 1.5e-8 * self._measured
        return 5e-8 + n * each * (3 if self.dependence == "removed" else 1)

    def factors(self) -> dict[str, Any]:
        """The model's own options first, then the shared ones that are in use."""
        shared = self.model_dump(
            mode="json", include=set(Scenario.model_fields), exclude_defaults=True
        )
        own = self.model_dump(mode="json", exclude=set(Scenario.model_fields), exclude_none=True)
        return {key: describe(value) for key, value in (own | shared).items() if value is not None}

    def replicates(self, seed: int, n: int, start: int, stop: int) -> tuple[Floats, Floats]:
        size, key = block_size(n), digest(self.identity())
        draw = measurement_of(self).draw if self._measured else self.draw
        data = np.empty((2, stop - start, n))
        for first in range(start - start % size, stop, size):
            random = Randomness(stream_key("data", seed, key, n, first // size))
            x, y = draw(random, (size, n))
            if self.dependence == "removed":
                y = random.permuted(draw(random, (size, n))[1], axis=1)
            low, high = max(start, first), min(stop, first + size)
            data[0, low - start : high - start] = x[low - first : high - first]
            data[1, low - start : high - start] = y[low - first : high - first]
        return data[0], data[1]
