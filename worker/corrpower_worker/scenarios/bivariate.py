import math
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from corrpower_schema.spec.fields import Number
from corrpower_schema.truth import Coefficient, Hypothesis
from corrpower_worker.arrays import Floats
from corrpower_worker.data.randomness import Randomness, Shape
from corrpower_worker.scenarios import prose
from corrpower_worker.scenarios.margins import NORMAL, Df, Margin, Skewness, log_sd
from corrpower_worker.scenarios.options import Pair
from corrpower_worker.scenarios.scenario import Scenario
from corrpower_worker.scenarios.tuning import rho_for


class Bivariate(Scenario):
    """We drew pairs of standard normal variables with correlation rho."""

    model = "bivariate"
    pointwise = True
    key_hints: ClassVar[dict[str, str]] = {
        "correlation cor corr r effect effect_size strength": "the correlation is `rho`",
    }
    terms = prose.BIVARIATE
    example: ClassVar[dict[str, Any]] = {"rho": 0}
    distribution: Pair[Margin] = Pair[Margin].model_construct(x=NORMAL, y=NORMAL)
    rho: Number = Field(gt=-1, lt=1)
    """The correlation of the normal variables underneath."""
    df: Df = 10
    """Of the t distribution."""
    skewness: Skewness = 2.1
    """Of the lognormal distribution."""

    @property
    def _margins(self) -> tuple[Margin, Margin]:
        """With the block's `df` or `skewness`, unless they have their own."""
        x, y = (
            margin.model_copy(update={key: getattr(self, key)})
            if (key := _lacks(margin))
            else margin
            for margin in (self.distribution.x or NORMAL, self.distribution.y or NORMAL)
        )
        return x, y

    @property
    def _unused(self) -> set[str]:
        """A block may cross `df` with distributions that have none; those cells are one."""
        given = (self.distribution.x, self.distribution.y)
        return {"df", "skewness"} - {_lacks(margin) for margin in given if margin}

    def identity(self) -> dict[str, Any]:
        return {key: value for key, value in super().identity().items() if key not in self._unused}

    def factors(self) -> dict[str, Any]:
        return {key: value for key, value in super().factors().items() if key not in self._unused}

    @property
    def independent(self) -> bool:
        return self.rho == 0

    def structure(self, x_range: tuple[float, float] | None) -> tuple[bool, int | None]:
        monotone = all(margin.monotone for margin in self._margins)
        return self.independent, int(np.sign(self.rho)) if monotone else None

    def matching_null(self, hypothesis: Hypothesis) -> Self:
        # Where the two samples have outliers of their own, rho = 0 would let them coincide.
        apart = self.dependence == "removed" and self.outliers and all(self.outliers.shifts)
        return self.model_copy(update={"rho": 0.0, "dependence": "removed" if apart else "kept"})

    def family(self) -> dict[str, Any]:
        return self._at(0.0).identity()

    def tuned(self, coefficient: Coefficient, value: float) -> Self | None:
        rho = rho_for(lambda rho: coefficient(self._at(rho).population()), value)
        return None if rho is None or self.dependence != "kept" else self._at(rho)

    def _at(self, rho: float) -> Self:
        return self.model_copy(update={"rho": rho})

    @property
    def normal_margins(self) -> tuple[bool, bool]:
        return self._margins[0] == NORMAL, self._margins[1] == NORMAL

    def pilot_margin(self, variable: int) -> bool:
        return bool(self._margins[variable].values)

    @property
    def finite_variances(self) -> tuple[bool, bool]:
        x, y = (margin.df > 2 if margin.df else margin.finite_variance for margin in self._margins)
        return x, y

    @property
    def exact_r(self) -> float | None:
        x, y = self._margins
        if x != y or not x.is_own or not all(self.finite_variances):
            return None
        if x.skewness:
            variance = log_sd(x.skewness) ** 2
            return math.expm1(self.rho * variance) / math.expm1(variance)
        if x.df:
            log_ratio = math.lgamma((x.df - 1) / 2) - math.lgamma(x.df / 2)
            return self.rho * (x.df - 2) / 2 * math.exp(2 * log_ratio)
        return self.rho

    def draw(self, random: Randomness, shape: Shape) -> tuple[Floats, Floats]:
        x = random.normals(shape)
        y = self.rho * x + math.sqrt(1 - self.rho**2) * random.normals(shape)
        x, y = self.as_measured(x, 0, random), self.as_measured(y, 1, random)
        x_margin, y_margin = self._margins
        return _reshape(x, x_margin, random), _reshape(y, y_margin, random)


def _lacks(margin: Margin) -> str | None:
    key = {"t": "df", "lognormal": "skewness"}.get(margin.name)
    return key if key and getattr(margin, key) is None else None


def _reshape(z: Floats, margin: Margin, random: Randomness) -> Floats:
    if margin.df:
        # A divisor of its own for each margin, so that rho = 0 is independence.
        return z / np.sqrt(random.chisquare(margin.df, z.shape) / margin.df)
    return margin.from_normal(z)
