import math
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import Number
from corrpower_schema.truth import Coefficient, Hypothesis, Sampling
from corrpower_worker.arrays import Floats
from corrpower_worker.data.randomness import Randomness, Shape
from corrpower_worker.scenarios import prose
from corrpower_worker.scenarios.covariates import Covariates, NoneIfZero
from corrpower_worker.scenarios.margins import NORMAL, Df, Margin, Skewness, log_sd
from corrpower_worker.scenarios.measurement import normal_cuts
from corrpower_worker.scenarios.options import Optional, Pair
from corrpower_worker.scenarios.quadrature import Score
from corrpower_worker.scenarios.scenario import Scenario
from corrpower_worker.scenarios.tuning import LARGEST_RHO, rho_for

_Correlation = Annotated[Number, Field(gt=-1, lt=1)]


class Bivariate(Scenario):
    """We drew pairs of standard normal variables with correlation rho."""

    model = "bivariate"
    pointwise = True
    key_hints: ClassVar[dict[str, str]] = {
        "correlation cor corr effect effect_size strength": "the correlation is `r` as it would "
        "be observed, or `rho` before margins and measurement",
    }
    terms = prose.BIVARIATE
    example: ClassVar[dict[str, Any]] = {"rho": 0}
    distribution: Pair[Margin] = Pair[Margin].model_construct(x=NORMAL, y=NORMAL)
    """`normal`, `t`, `lognormal`, one of SciPy's such as `{name: gamma, a: 2}`, or `{x, y}`."""
    r: _Correlation | None = None
    """The correlation that would be observed, after margins and measurement."""
    rho: _Correlation | None = None
    """Instead of `r`: the correlation of the normal variables underneath."""
    covariates: Annotated[Covariates | None, Optional, NoneIfZero] = None
    """The tests control for them, and `r` and `rho` are partial correlations."""
    df: Df = 10
    """Of the t distribution."""
    skewness: Skewness = 2.1
    """Of the lognormal distribution."""

    @model_validator(mode="after")
    def _has_a_correlation(self) -> Self:
        if self.r is None and self.rho is None:
            raise InputError("give the correlation: `r` as observed, or `rho` underneath", "r")
        return self

    @model_validator(mode="after")
    def _can_have_covariates(self) -> Self:
        if not self.covariates:
            return self
        if self.range_restriction:
            cause = "range restriction would change their distribution too; use one or the other"
        elif self.dependence != "kept":
            cause = "removing the dependence would part Y from them too; the null is `rho: 0`"
        elif not all(margin.monotone for margin in self._margins):
            cause = (
                "this Fleishman cubic is not monotone, so a partial correlation has no direction"
            )
        else:
            return self
        raise InputError(cause, "covariates")

    @property
    def covariate_count(self) -> int:
        return self.covariates.count if self.covariates else 0

    def check(self) -> None:
        if self.r is not None and self.rho is not None:
            raise InputError("give `r` or `rho`, not both: each decides the other", "rho")
        _ = self._rho  # an `r` out of reach is refused here, where its place is known

    @property
    def _rho(self) -> float:
        return _rho_beneath(self) if self.rho is None else self.rho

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

    def entry(self) -> dict[str, Any]:
        """With the rho that was found, so that whoever reads it need not search again."""
        return super().entry() | {"rho": self._rho}

    def block(self) -> dict[str, Any]:
        derived = "rho" if self.rho is None else "r"
        return {key: value for key, value in super().block().items() if key != derived}

    def identity(self) -> dict[str, Any]:
        return {k: v for k, v in super().identity().items() if k not in {"r", *self._unused}}

    def factors(self) -> dict[str, Any]:
        found = Scenario.factors(self.model_copy(update={"rho": self._rho}))
        return {key: value for key, value in found.items() if key not in self._unused}

    def subject(self, option: str) -> str:
        plain = super().subject(option)
        return plain.replace("correlation", "partial correlation") if self.covariates else plain

    def options_in_use(self) -> list[str]:
        return [o for o in super().options_in_use() if o != "rho" or self.r is None]

    @property
    def independent(self) -> bool:
        return self._rho == 0

    def structure(self, x_range: tuple[float, float] | None) -> tuple[bool, int | None]:
        monotone = all(margin.monotone for margin in self._margins)
        return self.independent, int(np.sign(self._rho)) if monotone else None

    def matching_null(self, hypothesis: Hypothesis) -> Self:
        # Where the two samples have outliers of their own, rho = 0 would let them coincide.
        apart = self.dependence == "removed" and self.outliers and all(self.outliers.shifts)
        return self._like(0.0).model_copy(update={"dependence": "removed" if apart else "kept"})

    def sampling(self, null: Self) -> Sampling:
        found = super().sampling(null)
        if not (given := self.covariates):
            return found
        controlled = given.reliability == 1 or not given.confound
        return replace(found, independent=found.independent and controlled, covariates=given.count)

    def family(self) -> dict[str, Any]:
        return self._at(0.0).identity()

    def tuned(self, coefficient: Coefficient, value: float) -> Self | None:
        if self.dependence != "kept":
            return None
        if self.r is not None:
            with suppress(InputError):  # out of reach, which a rank coefficient may not be
                same_r = self.model_copy(update={"r": value, "rho": None})
                if coefficient(same_r.population())[0] == value:
                    return same_r
        rho = rho_for(lambda rho: coefficient(self._at(rho).population()), value)
        return None if rho is None else self._like(rho)

    def _at(self, rho: float) -> Self:
        return self.model_copy(update={"rho": rho, "r": None})

    def _like(self, rho: float) -> Self:
        """At this rho, and with an `r` if this one has."""
        if self.r is None:
            return self._at(rho)
        return self.model_copy(update={"rho": rho, "r": round(self._observed(rho)[0], 4) + 0.0})

    def _observed(self, rho: float) -> tuple[float, float]:
        """The r that this rho gives while the dependence is kept, and its standard error."""
        at = self._at(rho).model_copy(update={"dependence": "kept", "outliers": None})
        if (r := at.observed_r) is not None:
            return r, 0.0
        if (population := at.population()).r is None:
            raise InputError("a variable has no finite variance, so no r exists; give `rho`", "r")
        return population.r, population.r_error / 2

    @property
    def asked_r(self) -> float | None:
        return self.r

    @property
    def observed_r(self) -> float | None:
        if self.r is not None:
            return self.r
        if (r := super().observed_r) is not None or self.range_restriction:
            return r
        given = self.covariates
        if self.independent and not (given and given.confound):
            return 0.0 if all(self.finite_variances) else None
        x, y = (_score(self._at(0.0), variable) for variable in (0, 1))
        if not (x and y):
            return None
        r = x.correlation(y, given.total(self._rho) if given else self._rho)
        r = given.partial(r, x.slope, y.slope) if given else r
        return r if math.isfinite(r) else None

    def normal_theory(self) -> tuple[float, int] | None:
        if not all(self.normal_margins) or self.reshaped or self.has_outliers:
            return None
        return (self.observed_r or 0.0) if self.dependence == "kept" else 0.0, self.covariate_count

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
        if self.covariates or x != y or not x.is_own or not all(self.finite_variances):
            return None
        if x.skewness:
            variance = log_sd(x.skewness) ** 2
            return math.expm1(self._rho * variance) / math.expm1(variance)
        return self._rho * _t_attenuation(x.df) if x.df else self._rho

    def draw(self, random: Randomness, shape: Shape) -> tuple[Floats, Floats]:
        x, y, *_ = self.draw_all(random, shape)
        return x, y

    def draw_all(self, random: Randomness, shape: Shape) -> list[Floats]:
        x, y, rho = random.normals(shape), random.normals(shape), self._rho
        y *= math.sqrt(1 - rho**2)
        y += rho * x
        x, y, *total = self.covariates.mixed_in(x, y, random) if self.covariates else (x, y)
        x, y = self.as_measured(x, 0, random), self.as_measured(y, 1, random)
        x_margin, y_margin = self._margins
        return [_reshape(x, x_margin, random), _reshape(y, y_margin, random), *total]


@lru_cache(maxsize=2048)
def _rho_beneath(scenario: Bivariate) -> float:
    assert scenario.r is not None
    if (rho := rho_for(scenario._observed, scenario.r)) is None:
        low, high = (scenario._observed(side * LARGEST_RHO)[0] for side in (-1, 1))
        raise InputError(
            f"{scenario.r:g} is out of reach: with these margins and options, r lies "
            f"between {math.ceil(low * 1000) / 1000:g} and {math.floor(high * 1000) / 1000:g}",
            "r",
        )
    return rho


@lru_cache(maxsize=64)
def _score(scenario: Bivariate, variable: int) -> Score | None:
    """The variable as measured, unless that takes more than one integral."""
    margin, reliability = scenario._margins[variable], scenario.reliability_of(variable)
    if scenario.is_cut(variable):
        return _cut_score(scenario, variable) if margin == NORMAL else None
    if not scenario.finite_variances[variable]:
        return None
    if margin.df or margin == NORMAL:
        return Score(scale=math.sqrt(reliability * (_t_attenuation(margin.df) if margin.df else 1)))
    if scenario.pilot_margin(variable):
        return Score.of(margin.from_normal, math.sqrt(reliability))
    return Score.of(margin.from_normal).scaled(math.sqrt(reliability))


def _cut_score(scenario: Bivariate, variable: int) -> Score | None:
    cuts, count = partial(normal_cuts, scenario, variable), scenario.items_of(variable)
    floor, ceiling, likert = (
        pair and pair.of(variable) for pair in (scenario.floor, scenario.ceiling, scenario.likert)
    )
    # Where a category starts just at the ceiling, the reference sample decides whether it is lost.
    if likert and (ceiling or (floor and count > 1)):
        return None
    if count == 1 or not likert:
        return Score.of(cuts, math.sqrt(scenario.reliability_of(variable)))
    item = Score.of(cuts, math.sqrt(scenario.item_reliability(variable)))
    return item.scaled(math.sqrt(count / (1 + (count - 1) * item.correlation(item, 1))))


def _t_attenuation(df: float) -> float:
    """The squared correlation of a t variable with the normal one that it is made from."""
    return (df - 2) / 2 * math.exp(2 * (math.lgamma((df - 1) / 2) - math.lgamma(df / 2)))


def _lacks(margin: Margin) -> str | None:
    key = {"t": "df", "lognormal": "skewness"}.get(margin.name)
    return key if key and getattr(margin, key) is None else None


def _reshape(z: Floats, margin: Margin, random: Randomness) -> Floats:
    if margin.df:
        # A divisor of its own for each margin, so that rho = 0 is independence.
        return z / np.sqrt(random.chisquare(margin.df, z.shape) / margin.df)
    return margin.from_normal(z)
