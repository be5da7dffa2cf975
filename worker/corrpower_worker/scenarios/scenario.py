"""A model with its options applied: its population, and how its replicates are drawn."""

from typing import Any, Self

import numpy as np

from corrpower_schema.spec.fields import describe, digest
from corrpower_schema.truth import Hypothesis, Population, Sampling
from corrpower_worker.arrays import Floats
from corrpower_worker.data.batch import stream_key
from corrpower_worker.data.randomness import Randomness, Shape
from corrpower_worker.scenarios.covariates import spread_out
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
        controlled = self.covariate_count and self.covariate_count + 4  # as Fisher's z needs
        return max(controlled, 1 + ((self.outliers and self.outliers.count) or 0))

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
        each = 1e-8 * draws + 6e-9 * self.has_options
        each += 1e-8 * (self.items_of(0) + self.items_of(1) - 2) * bool(self.likert)
        # With what it costs the tests to rank the covariates and take them out.
        each += self.covariate_count * (4e-8 + 5e-10 * self.covariate_count)
        return 5e-8 + n * each * (1 if self.dependence == "kept" else 3)

    def factors(self) -> dict[str, Any]:
        """The model's own options first, then the shared ones that are in use."""
        shared = self.model_dump(
            mode="json", include=set(Scenario.model_fields), exclude_defaults=True
        )
        own = self.model_dump(mode="json", exclude=set(Scenario.model_fields), exclude_none=True)
        return {key: describe(value) for key, value in (own | shared).items() if value is not None}

    def replicates(self, seed: int, n: int, start: int, stop: int) -> tuple[Floats, Floats]:
        x, y, *_ = self.variables(seed, n, start, stop)
        return x, y

    def variables(self, seed: int, n: int, start: int, stop: int) -> Floats:
        """[variable, replicate, observation] of X, Y and the covariates."""
        size, key = block_size(n), digest(self.identity())
        data = np.empty((2 + self.covariate_count, stop - start, n))
        for first in range(start - start % size, stop, size):
            random = Randomness(stream_key("data", seed, key, n, first // size))
            low, high = max(start, first), min(stop, first + size)
            for own, drawn in zip(data, self._block(random, (size, n)), strict=True):
                own[low - start : high - start] = drawn[low - first : high - first]
        return data

    def _block(self, random: Randomness, shape: Shape) -> list[Floats]:
        measurement = measurement_of(self) if self.has_options else None

        def draw() -> list[Floats]:
            if not measurement:
                return self.draw_all(random, shape)
            x, y, *total = measurement.target(random, shape)
            if self.dependence == "removed_before_outliers":
                y = measurement.target(random, shape)[1]
            return [*measurement.contaminated(x, y, random), *total]

        x, y, *total = draw()
        if self.dependence == "removed" or (self.dependence != "kept" and not measurement):
            y = random.permuted(draw()[1], axis=1)
        return [x, y, *(spread_out(total[0], self.covariate_count, random) if total else ())]
