"""What a scenario model supplies, and the options that any of them takes."""

import math
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import model_validator

from corrpower_schema.errors import InputError
from corrpower_schema.spec.declarations import ScenarioDeclaration
from corrpower_schema.spec.fields import Choice, Text
from corrpower_worker.arrays import Floats
from corrpower_worker.data.randomness import Randomness, Shape
from corrpower_worker.scenarios import prose
from corrpower_worker.scenarios.options import (
    Categories,
    Items,
    Optional,
    OptionalPair,
    Outliers,
    Pair,
    RangeRestriction,
    Reliability,
    Share,
)


class Model(ScenarioDeclaration):
    terms = prose.MEASUREMENT
    example: ClassVar[dict[str, Any]] = {}
    """Values for the model's required options, for the conformance suite."""
    pointwise: ClassVar[bool] = False
    """Whether each pair is made from the random values at its own place alone."""

    label: Text | None = None
    """What tables, figures and prose call the scenario. It changes no data."""
    range_restriction: Annotated[RangeRestriction | None, Optional] = None
    """The share at the top of X that is kept, or `{variable, low, high}`."""
    reliability: Annotated[Pair[Reliability] | None, Optional, OptionalPair] = None
    """The share of the observed variance that is not normal measurement error."""
    items: Annotated[Pair[Items] | None, Optional, OptionalPair] = None
    """Makes a variable the sum of so many parallel items, each of which `likert` cuts."""
    floor: Annotated[Pair[Share] | None, Optional, OptionalPair] = None
    """The share of the population that gets the lowest score."""
    ceiling: Annotated[Pair[Share] | None, Optional, OptionalPair] = None
    """The share of the population that gets the highest score."""
    likert: Annotated[Pair[Categories] | None, Optional, OptionalPair] = None
    """A number of equally likely categories, or their proportions."""
    outliers: Annotated[Outliers | None, Optional] = None
    """A count, a share, or `{count, size, place}` with the size in standard deviations."""
    dependence: Annotated[Literal["kept", "removed", "removed_before_outliers"], Choice] = "kept"
    """`removed` takes X and Y from separate samples, each with its own outliers."""

    @model_validator(mode="after")
    def _items_can_differ(self) -> Self:
        for variable, name in enumerate("XY"):
            if self.items_of(variable) == 1:
                continue
            if self.pilot_margin(variable):
                raise InputError(f"{name} has a pilot margin, which is already a score", "items")
            if not (self.reliability and self.reliability.of(variable)):
                raise InputError(f"give the `reliability` of the sum of {name}'s items", "items")
        return self

    def clause(self, option: str) -> str:
        """A Likert item is not normal: only the variable that was cut to make it is."""
        reshaping = {"range_restriction", "floor", "ceiling", "likert"}
        if option == "distribution" and reshaping.intersection(self.options_in_use()):
            return f"the underlying distribution was {self.setting(option)}"
        return super().clause(option)

    def identity(self) -> dict[str, Any]:
        single = self.items_of(0) == self.items_of(1) == 1
        unused = {"label", "items"} if single else {"label"}
        return {key: value for key, value in self.entry().items() if key not in unused}

    @abstractmethod
    def draw(self, random: Randomness, shape: Shape) -> tuple[Floats, Floats]:
        """X and Y before the options, as independent pairs with one data set in each row."""

    def draw_all(self, random: Randomness, shape: Shape) -> list[Floats]:
        """X and Y and, if there are covariates, their standardized sum as it is measured."""
        return list(self.draw(random, shape))

    @property
    @abstractmethod
    def independent(self) -> bool:
        """Whether X and Y are independent before the options."""

    @property
    def exact_r(self) -> float | None:
        """Their correlation before the options, if a formula gives it."""
        return None

    @property
    def asked_r(self) -> float | None:
        """The correlation that the target population was made to have."""
        return None

    @property
    def observed_r(self) -> float | None:
        """Their correlation in the target population, if it is known without a sample."""
        if (r := self.exact_r) is None or self.reshaped:
            return None
        return r * math.sqrt(self.added_reliability(0) * self.added_reliability(1))

    @property
    def finite_variances(self) -> tuple[bool, bool]:
        return True, True

    def structure(self, x_range: tuple[float, float] | None) -> tuple[bool | None, int | None]:
        """Whether X and Y are independent while X is in this range, and the direction of their
        relationship: 1 or -1 if it is monotone, and else 0. None leaves either to be measured."""
        return None if self.range_restriction and not self.independent else self.independent, None

    @property
    def normal_margins(self) -> tuple[bool, bool]:
        return False, False

    def pilot_margin(self, variable: int) -> bool:
        """Whether the margin is one that was observed, measurement error and all."""
        return False

    def reliability_of(self, variable: int) -> float:
        return (self.reliability and self.reliability.of(variable)) or 1.0

    def items_of(self, variable: int) -> int:
        return (self.items and self.items.of(variable)) or 1

    def item_reliability(self, variable: int) -> float:
        """By the Spearman-Brown formula."""
        count, whole = self.items_of(variable), self.added_reliability(variable)
        return whole / (count - (count - 1) * whole)

    def added_reliability(self, variable: int) -> float:
        """The reliability that adding error is to give."""
        return 1.0 if self.pilot_margin(variable) else self.reliability_of(variable)

    def as_measured(self, z: Floats, variable: int, random: Randomness) -> Floats:
        """The normal values under a pilot margin take its error, so the margin stays as it is."""
        if (given := self.reliability_of(variable)) == 1 or not self.pilot_margin(variable):
            return z
        return math.sqrt(given) * z + math.sqrt(1 - given) * random.normals(z.shape)

    def is_cut(self, variable: int) -> bool:
        return any(pair and pair.of(variable) for pair in (self.floor, self.ceiling, self.likert))

    @property
    def has_outliers(self) -> bool:
        return bool(self.outliers and any(self.outliers.shifts))

    @property
    def reshaped(self) -> bool:
        return any((self.range_restriction, self.floor, self.ceiling, self.likert))

    @property
    def has_options(self) -> bool:
        return self.reshaped or any((self.reliability, self.outliers))

    @property
    def calibrated(self) -> bool:
        return self.has_options or self.exact_r is None or not self.pointwise
