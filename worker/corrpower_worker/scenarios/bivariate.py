import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from corrpower_schema.fields import Choice, Number
from corrpower_worker.arrays import Floats
from corrpower_worker.scenarios.base import Scenario, Shape
from corrpower_worker.scenarios.normal import normals


class Bivariate(Scenario):
    """A standard bivariate normal, with each margin then reshaped."""

    model = "bivariate"
    distribution: Annotated[Literal["normal", "t", "lognormal"], Choice] = "normal"
    rho: Number = Field(gt=-1, lt=1)
    """The correlation of the normal variables underneath."""
    df: Number = Field(10, ge=1, le=1e6)
    """Of the t distribution."""
    skewness: Number = Field(2.1, ge=0.001, le=1000)
    """Of the lognormal distribution."""

    @property
    def _unused(self) -> set[str]:
        """A block may cross `df` with distributions that have none; those cells are one."""
        return {"df", "skewness"} - {{"t": "df", "lognormal": "skewness"}.get(self.distribution)}

    def identity(self) -> dict[str, Any]:
        return {key: value for key, value in self.entry().items() if key not in self._unused}

    def factors(self) -> dict[str, Any]:
        return {key: value for key, value in super().factors().items() if key not in self._unused}

    @property
    def log_sd(self) -> float:
        """The sigma of exp(sigma z): skewness = c^3 + 3c, where c^2 = exp(sigma^2) - 1."""
        variation = 2 * math.sinh(math.asinh(self.skewness / 2) / 3)
        return math.sqrt(math.log1p(variation**2))

    @property
    def independent(self) -> bool:
        return self.rho == 0

    @property
    def population_r(self) -> float | None:
        if self.distribution == "lognormal":
            return math.expm1(self.rho * self.log_sd**2) / math.expm1(self.log_sd**2)
        if self.distribution == "normal":
            return self.rho
        if self.df <= 2:
            return None
        log_ratio = math.lgamma((self.df - 1) / 2) - math.lgamma(self.df / 2)
        return self.rho * (self.df - 2) / 2 * math.exp(2 * log_ratio)

    def draw(self, random: np.random.Generator, shape: Shape) -> tuple[Floats, Floats]:
        x = normals(random, shape)
        y = self.rho * x + math.sqrt(1 - self.rho**2) * normals(random, shape)
        return self._reshape(x, random), self._reshape(y, random)

    def _reshape(self, z: Floats, random: np.random.Generator) -> Floats:
        if self.distribution == "t":
            # A divisor of its own for each margin, so that rho = 0 is independence.
            return z / np.sqrt(random.chisquare(self.df, z.shape) / self.df)
        return np.exp(self.log_sd * z) if self.distribution == "lognormal" else z
