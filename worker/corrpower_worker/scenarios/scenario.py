"""A model with its options applied: its population, and how its replicates are drawn."""

from typing import Any, Self

import numpy as np

from corrpower_schema.spec.fields import describe, digest
from corrpower_schema.truth import Hypothesis, Population, Sampling
from corrpower_worker.arrays import Floats
from corrpower_worker.data.batch import stream_key
from corrpower_worker.data.randomness import Randomness, Shape
from corrpower_worker.scenarios.measurement import measurement_of
from corrpower_worker.scenarios.model import Model
from corrpower_worker.scenarios.population import population_of

_VALUES_PER_BLOCK = 2**15


def block_size(n: int) -> int:
    """Replicates are drawn in whole blocks, because a generator for each would be too slow."""
    return max(1, _VALUES_PER_BLOCK // n)


class Scenario(Model):
    @property
    def min_n(self) -> int:
        return 1 + ((self.outliers and self.outliers.count) or 0)

    def population(self) -> Population:
        return population_of(self)

    @property
    def _shares_outliers(self) -> bool:
        return bool(self.outliers and all(self.outliers.shifts) and self.dependence != "removed")

    def matching_null(self, hypothesis: Hypothesis) -> Self | None:
        if self.dependence == "kept" and hypothesis == "zero_correlation" and not self.independent:
            return None  # unequal spread would have to stay, and only the model knows of it
        return self.unpaired()

    def unpaired(self) -> Self:
        how = "removed_before_outliers" if self._shares_outliers else "removed"
        return self.model_copy(update={"dependence": how})

    def sampling(self, null: Self) -> Sampling:
        independent = null.independent or null.dependence != "kept"
        normal = null._is_normal(0) or null._is_normal(1)
        tied = (self.calibrated and not self.normal_theory()) and any(
            len(np.unique(values)) < values.size
            for values in self._block(Randomness(0), (1, 2**14))
        )
        return Sampling(independent and not null._shares_outliers, normal, tied)

    def _is_normal(self, variable: int) -> bool:
        restriction = self.range_restriction
        selected = restriction and (restriction.variable == "xy"[variable] or not self.independent)
        moved = self.outliers and self.outliers.shifts[variable]
        return self.normal_margins[variable] and not (selected or self.is_cut(variable) or moved)

    def seconds(self, n: int) -> float:
        draws = 1 / self.range_restriction.kept if self.range_restriction else 1
        each = 1.2e-8 * draws + 1.5e-8 * self.has_options
        return 5e-8 + n * each * (1 if self.dependence == "kept" else 3)

    def factors(self) -> dict[str, Any]:
        """The model's own options first, then the shared ones that are in use."""
        shared = self.model_dump(
            mode="json", include=set(Scenario.model_fields), exclude_defaults=True
        )
        own = self.model_dump(mode="json", exclude=set(Scenario.model_fields), exclude_none=True)
        return {key: describe(value) for key, value in (own | shared).items() if value is not None}

    def replicates(self, seed: int, n: int, start: int, stop: int) -> tuple[Floats, Floats]:
        size, key = block_size(n), digest(self.identity())
        data = np.empty((2, stop - start, n))
        for first in range(start - start % size, stop, size):
            random = Randomness(stream_key("data", seed, key, n, first // size))
            x, y = self._block(random, (size, n))
            low, high = max(start, first), min(stop, first + size)
            data[0, low - start : high - start] = x[low - first : high - first]
            data[1, low - start : high - start] = y[low - first : high - first]
        return data[0], data[1]

    def _block(self, random: Randomness, shape: Shape) -> tuple[Floats, Floats]:
        measurement = measurement_of(self) if self.has_options else None

        def draw() -> tuple[Floats, Floats]:
            if not measurement:
                return self.draw(random, shape)
            x, y = measurement.target(random, shape)
            if self.dependence == "removed_before_outliers":
                y = measurement.target(random, shape)[1]
            return measurement.contaminated(x, y, random)

        x, y = draw()
        if self.dependence == "removed" or (self.dependence != "kept" and not measurement):
            y = random.permuted(draw()[1], axis=1)
        return x, y
