import math
from functools import cache, lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
from scipy.special import log_ndtr, ndtr, stdtrit

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import Choice, Number, match_name, number
from corrpower_schema.truth import Hypothesis
from corrpower_worker.arrays import Floats
from corrpower_worker.data.normal import Tabulated
from corrpower_worker.data.randomness import Randomness, Shape
from corrpower_worker.scenarios import prose
from corrpower_worker.scenarios.formula import refuse_bare_e
from corrpower_worker.scenarios.margins import NORMAL, Margin
from corrpower_worker.scenarios.relationships import (
    NAMED,
    Relationship,
    name_or_formula,
    relationship_of,
)
from corrpower_worker.scenarios.scenario import Scenario

EXPLAINED = {"low": 0.1, "medium": 0.45, "high": 0.75}


@cache
def _error_from_normal(error: str) -> Tabulated:
    """With mean 0 and variance 1: Student's t with 6 df, or Weibull's distribution of shape 1.5."""
    if error == "heavy_tailed":
        return Tabulated(lambda z: np.copysign(stdtrit(6, ndtr(-np.abs(z))), z) / math.sqrt(1.5))
    mean = math.gamma(1 + 1 / 1.5)
    sd = math.sqrt(math.gamma(1 + 2 / 1.5) - mean**2)
    return Tabulated(lambda z: ((-log_ndtr(-z)) ** (1 / 1.5) - mean) / sd)


@lru_cache(maxsize=1024)
def _direction(written: str, margin: Margin, x_range: tuple[float, float] | None) -> int | None:
    """1 if f rises over the range of X and never falls, -1 likewise, and None if it is constant."""
    x = np.sort(margin.from_normal(np.linspace(-6, 6, 2**14)))
    x = x[(x >= x_range[0]) & (x <= x_range[1])] if x_range else x
    signal = relationship_of(written, margin).signal(x, Randomness(0))
    steps, rounding = np.diff(signal), 1e-12 * np.abs(signal[1:])
    rises, falls = (steps > rounding).any(), (steps < -rounding).any()
    return int(rises) - int(falls) if rises or falls else None


def _strength(value: Any) -> str | float:
    if isinstance(value, str) and value.strip()[:1].isalpha():
        return match_name(value, EXPLAINED, "strength")
    if not 0 < (share := number(value)) <= 1:
        raise InputError(f"a share of variance must be above 0 and at most 1, got {share:g}")
    return share


class SignalNoise(Scenario):
    """We drew X and set Y = f(X) + sigma e, where the error e had mean 0 and variance 1."""

    model = "signal_noise"
    pointwise = True
    key_hints: ClassVar[dict[str, str]] = {
        "correlation cor corr r rho effect effect_size": "to give a correlation, use "
        "`model: bivariate` with `r`; here `strength` is the share of variance explained",
        "covariates": "only `model: bivariate` has covariates",
    }
    terms = prose.SIGNAL_NOISE
    example: ClassVar[dict[str, Any]] = {"relationship": "linear", "strength": "low"}
    relationship: Annotated[str, BeforeValidator(name_or_formula)]
    """A name, or a formula in x."""
    strength: Annotated[str | float, BeforeValidator(_strength)] | None = None
    """`low`, `medium`, `high`, or the share of Y's variance that f explains."""
    error: Annotated[Literal["normal", "skewed", "heavy_tailed", "heteroscedastic"], Choice] = (
        "normal"
    )
    noise_sd: Annotated[Number, Field(ge=0, le=1e12)] | None = None
    """Sets the noise directly; a strength label beside it only names the level."""
    x_distribution: Margin = NORMAL
    """Any margin, as for the `distribution` of `bivariate`."""

    @model_validator(mode="after")
    def _noise_is_defined(self) -> Self:
        null = self.relationship == "mean_independence"
        if isinstance(self.strength, float) and self.noise_sd is not None:
            raise InputError("give a numeric `strength` or `noise_sd`, not both", "strength")
        if (
            isinstance(self.strength, float)
            and NAMED.get(self.relationship, NAMED["linear"]).noise_sds
        ):
            raise InputError(
                f"X explains no variance under {self.relationship}; "
                "use low, medium or high, or set `noise_sd`",
                "strength",
            )
        if self.strength is None and self.noise_sd is None and not null:
            raise InputError(f"{self.relationship} needs a `strength` or a `noise_sd`")
        if self.noise_sd == 0 and null:
            raise InputError("without signal and noise Y would be constant", "noise_sd")
        if isinstance(self.strength, float) and self.strength < 1e-12:
            raise InputError("too weak to tell from no relationship", "strength")
        return self

    @property
    def _shape(self) -> Relationship:
        return relationship_of(self.relationship, self.x_distribution)

    @property
    def sigma(self) -> float:
        if self.noise_sd is not None:
            return self.noise_sd
        strength = self.strength or "low"
        if self._shape.noise_sds:
            return float(self._shape.noise_sds[str(strength)])
        share = EXPLAINED[strength] if isinstance(strength, str) else strength
        return math.sqrt(self._shape.variance * (1 - share) / share)

    @property
    def independent(self) -> bool:
        return self.relationship == "mean_independence" and self.error != "heteroscedastic"

    def structure(self, x_range: tuple[float, float] | None) -> tuple[bool, int]:
        # The spread of Y follows |X|, which is constant for two groups coded -1 and 1.
        even = len(set(map(abs, self.x_distribution.values or ()))) == 1
        if self.relationship == "missed_moderator":
            return even, 0
        direction = _direction(self.relationship, self.x_distribution, x_range)
        return direction is None and (even or self.error != "heteroscedastic"), direction or 0

    def matching_null(self, hypothesis: Hypothesis) -> Self | None:
        if hypothesis == "independence" or self.dependence != "kept":
            return self.unpaired()
        population = self.population()
        has_signal = self.relationship != "mean_independence" and not population.independent
        if has_signal and not population.direction:
            return None  # the bend would have to stay, because it changes a test's size
        if self.error == "heteroscedastic":
            no_signal = {"relationship": "mean_independence", "strength": None, "noise_sd": None}
            return self.model_copy(update=no_signal)
        return self.unpaired()

    @property
    def normal_margins(self) -> tuple[bool, bool]:
        x = self.x_distribution == NORMAL
        signal = self.relationship == "mean_independence" or (x and self.relationship == "linear")
        return x, signal and self.error == "normal"

    def pilot_margin(self, variable: int) -> bool:
        return variable == 0 and bool(self.x_distribution.values)

    @property
    def _has_formulas(self) -> bool:
        return self.relationship in NAMED and self.x_distribution == NORMAL

    @property
    def calibrated(self) -> bool:
        return not self._has_formulas or super().calibrated

    @property
    def exact_r(self) -> float | None:
        if self._shape.noise_sds:  # the mean of Y is 0 at every X
            return 0.0 if all(self.finite_variances) else None
        if not self._has_formulas or (covariance := self._shape.covariance) is None:
            return None
        return covariance / math.hypot(math.sqrt(self._shape.variance), self.sigma)

    @property
    def finite_variances(self) -> tuple[bool, bool]:
        x = self.x_distribution.finite_variance
        return x, x if self.relationship == "missed_moderator" else self._shape.variance < math.inf

    def check(self) -> None:
        super().check()
        if self.relationship not in NAMED:
            refuse_bare_e(self.relationship)
        if self.error == "heteroscedastic" and not self.x_distribution.finite_variance:
            raise InputError("this needs an X with a finite variance", "error")
        if self._shape.variance == math.inf and self.noise_sd is None:
            raise InputError(
                "with this X the signal has no finite variance, so it explains no share of Y's; "
                "set `noise_sd` instead of `strength`",
                "relationship",
            )

    def identity(self) -> dict[str, Any]:
        resolved = super().identity()
        strength = resolved.pop("strength", "low")
        if self._has_formulas:
            # Twelve digits, so that the last bit of a square root cannot rename a stream.
            return resolved | {"noise_sd": f"{self.sigma:.12g}"}
        # A sigma that is found numerically may differ between processors in more digits than that.
        return (
            resolved
            if "noise_sd" in resolved
            else resolved | {"strength": EXPLAINED.get(strength, strength)}
        )

    def explanation(self) -> list[str]:
        if self.noise_sd is None and self.strength is None:
            noise = "Where neither a strength nor sigma is stated, sigma was 1."
        elif self.noise_sd is None and isinstance(self.strength, float):
            noise = "A strength in percent set sigma so that f(X) explained that share."
        elif self.noise_sd is None:
            noise = prose.strength_meaning(self.relationship, EXPLAINED)
        else:
            noise = "Where sigma is stated, a strength only names it." if self.strength else ""
        return [*super().explanation(), noise]

    def options_in_use(self) -> list[str]:
        return list(dict.fromkeys([*super().options_in_use(), "x_distribution"]))

    def factors(self) -> dict[str, Any]:
        hidden = "x_distribution" if self.x_distribution == NORMAL else None
        return {key: value for key, value in super().factors().items() if key != hidden}

    def draw(self, random: Randomness, shape: Shape) -> tuple[Floats, Floats]:
        z, y = random.normals(shape), random.normals(shape)
        x = self.x_distribution.from_normal(z)
        if self.error == "heteroscedastic":
            y *= x
            y /= self._shape.x_size
        elif self.error != "normal":
            y = _error_from_normal(self.error)(y)
        y *= self.sigma
        y += self._shape.signal(x, random)
        measured = self.as_measured(z, 0, random)
        return x if measured is z else self.x_distribution.from_normal(measured), y
