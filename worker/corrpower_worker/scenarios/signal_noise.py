import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
from scipy.special import log_ndtr, ndtr, stdtrit

from corrpower_schema.errors import InputError
from corrpower_schema.fields import Choice, Number, match_name, number
from corrpower_worker.arrays import Floats
from corrpower_worker.scenarios.base import Scenario, Shape
from corrpower_worker.scenarios.normal import Tabulated, normals

_EXPLAINED = {"low": 0.1, "medium": 0.45, "high": 0.75}


@dataclass(frozen=True)
class _Relationship:
    signal: Callable[[Floats, np.random.Generator], Floats]
    variance: float
    covariance: float
    """Of the signal with X."""
    noise_sds: dict[str, float] | None = None
    """What the strength labels mean where X explains none of Y's variance."""


_RELATIONSHIPS = {
    "mean_independence": _Relationship(
        lambda x, _: np.zeros_like(x), 0, 0, {"low": 1, "medium": 2, "high": 4}
    ),
    "linear": _Relationship(lambda x, _: 2 * x, 4, 2),
    "inverted_u": _Relationship(lambda x, _: -(x**2), 2, 0),
    "negative_exponential": _Relationship(
        lambda x, _: -np.exp(-x), math.e**2 - math.e, math.exp(0.5)
    ),
    "cyclic": _Relationship(lambda x, _: np.sin(3 * x), -math.expm1(-18) / 2, 3 * math.exp(-4.5)),
    "missed_moderator": _Relationship(
        lambda x, random: np.copysign(x, random.random(x.shape) - 0.5),
        1,
        0,
        {"low": 1, "medium": 0.6, "high": 0.3},
    ),
}


@cache
def _error_from_normal(error: str) -> Tabulated:
    """With mean 0 and variance 1: Student's t with 6 df, or Weibull's distribution of shape 1.5."""
    if error == "heavy_tailed":
        return Tabulated(lambda z: np.copysign(stdtrit(6, ndtr(-np.abs(z))), z) / math.sqrt(1.5))
    mean = math.gamma(1 + 1 / 1.5)
    sd = math.sqrt(math.gamma(1 + 2 / 1.5) - mean**2)
    return Tabulated(lambda z: ((-log_ndtr(-z)) ** (1 / 1.5) - mean) / sd)


def _strength(value: Any) -> str | float:
    if isinstance(value, str) and value.strip()[:1].isalpha():
        return match_name(value, _EXPLAINED, "strength")
    if not 0 < (share := number(value)) <= 1:
        raise InputError(f"a share of variance must be above 0 and at most 1, got {share:g}")
    return share


class SignalNoise(Scenario):
    """Y = f(X) + noise, with X standard normal."""

    model = "signal_noise"
    relationship: Annotated[
        Literal[
            "mean_independence",
            "linear",
            "inverted_u",
            "negative_exponential",
            "cyclic",
            "missed_moderator",
        ],
        Choice,
    ]
    strength: Annotated[str | float, BeforeValidator(_strength)] | None = None
    """`low`, `medium`, `high`, or the share of Y's variance that f explains."""
    error: Annotated[Literal["normal", "skewed", "heavy_tailed", "heteroscedastic"], Choice] = (
        "normal"
    )
    noise_sd: Annotated[Number, Field(ge=0, le=1e12)] | None = None
    """Sets the noise directly; a strength label beside it only names the level."""

    @model_validator(mode="after")
    def _noise_is_defined(self) -> Self:
        null = self.relationship == "mean_independence"
        if isinstance(self.strength, float) and self.noise_sd is not None:
            raise InputError("give a numeric `strength` or `noise_sd`, not both", "strength")
        if isinstance(self.strength, float) and self._shape.noise_sds:
            raise InputError(
                f"X explains no variance under {self.relationship}; "
                "use low, medium or high, or set `noise_sd`",
                "strength",
            )
        if self.strength is None and self.noise_sd is None and not null:
            raise InputError(f"{self.relationship} needs a `strength` or a `noise_sd`")
        if self.noise_sd == 0 and null:
            raise InputError("without signal and noise Y would be constant", "noise_sd")
        if self.sigma > 1e12:
            raise InputError("too weak to tell from no relationship", "strength")
        return self

    @property
    def _shape(self) -> _Relationship:
        return _RELATIONSHIPS[self.relationship]

    @property
    def sigma(self) -> float:
        if self.noise_sd is not None:
            return self.noise_sd
        strength = self.strength or "low"
        if self._shape.noise_sds:
            return float(self._shape.noise_sds[str(strength)])
        share = _EXPLAINED[strength] if isinstance(strength, str) else strength
        return math.sqrt(self._shape.variance * (1 - share) / share)

    @property
    def independent(self) -> bool:
        return self.relationship == "mean_independence" and self.error != "heteroscedastic"

    @property
    def population_r(self) -> float | None:
        return self._shape.covariance / math.hypot(math.sqrt(self._shape.variance), self.sigma)

    def identity(self) -> dict[str, Any]:
        # Twelve digits, so that the last bit of a square root cannot rename a stream.
        resolved = self.entry() | {"noise_sd": f"{self.sigma:.12g}"}
        resolved.pop("strength", None)
        return resolved

    def draw(self, random: np.random.Generator, shape: Shape) -> tuple[Floats, Floats]:
        x, y = normals(random, shape), normals(random, shape)
        if self.error == "heteroscedastic":
            y *= x
        elif self.error != "normal":
            y = _error_from_normal(self.error)(y)
        y *= self.sigma
        y += self._shape.signal(x, random)
        return x, y
