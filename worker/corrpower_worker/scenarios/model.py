"""What a scenario model supplies, and the options that any of them takes."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal

from corrpower_schema.spec.declarations import ScenarioDeclaration
from corrpower_schema.spec.fields import Choice, Text
from corrpower_worker.arrays import Floats
from corrpower_worker.data.randomness import Randomness, Shape
from corrpower_worker.scenarios.options import (
    Categories,
    Optional,
    OptionalPair,
    Outliers,
    Pair,
    RangeRestriction,
    Reliability,
    Share,
)


class Model(ScenarioDeclaration):
    example: ClassVar[dict[str, Any]] = {}
    """Values for the model's required options, for the conformance suite."""

    label: Text | None = None
    """What tables, figures and prose call the scenario. It changes no data."""
    range_restriction: Annotated[RangeRestriction | None, Optional] = None
    """The share at the top of X that is kept, or `{variable, low, high}`."""
    reliability: Annotated[Pair[Reliability] | None, Optional, OptionalPair] = None
    """The share of the observed variance that is not normal measurement error."""
    floor: Annotated[Pair[Share] | None, Optional, OptionalPair] = None
    """The share of the population that gets the lowest score."""
    ceiling: Annotated[Pair[Share] | None, Optional, OptionalPair] = None
    likert: Annotated[Pair[Categories] | None, Optional, OptionalPair] = None
    """A number of equally likely categories, or their proportions."""
    outliers: Annotated[Outliers | None, Optional] = None
    dependence: Annotated[Literal["kept", "removed"], Choice] = "kept"
    """`removed` takes X and Y from separate samples: the matching null scenario."""

    def identity(self) -> dict[str, Any]:
        return {key: value for key, value in self.entry().items() if key != "label"}

    @abstractmethod
    def draw(self, random: Randomness, shape: Shape) -> tuple[Floats, Floats]:
        """X and Y before the options, as independent pairs with one data set in each row."""

    @property
    @abstractmethod
    def independent(self) -> bool:
        """Whether X and Y are independent before the options."""

    @property
    def exact_r(self) -> float | None:
        """Their correlation before the options, if a formula gives it."""
        return None

    @property
    def finite_variances(self) -> tuple[bool, bool]:
        return True, True
