"""Normal covariates that a test controls for.

X and Y depend on them through their sum alone. So a population needs only one more variable, the
sum as measured, and the single covariates are spread around it when a data set is drawn.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, Field, SerializerFunctionWrapHandler, model_serializer

from corrpower_schema.spec.fields import Count, Number, Section
from corrpower_worker.arrays import Floats
from corrpower_worker.data.normal import normals
from corrpower_worker.data.randomness import Randomness
from corrpower_worker.scenarios.options import Reliability

_Loading = Annotated[Number, Field(ge=-0.99, le=0.99)]


class Covariates(Section):
    """So many independent standard normal covariates, or `{count, x, y, reliability}`."""

    shorthand_types: ClassVar[list[str]] = ["string", "number"]
    count: Count = Field(ge=0, le=30)
    x: _Loading = 0
    """The correlation of X's true score with their sum."""
    y: _Loading = 0
    reliability: Reliability = 1
    """Of each."""

    @classmethod
    def _spelled_out(cls, data: object) -> object:
        return data if isinstance(data, Mapping) else {"count": data}

    @model_serializer(mode="wrap")
    def _shortest(self, serialize: SerializerFunctionWrapHandler) -> Any:
        fields = type(self).model_fields
        given = {k: v for k, v in serialize(self).items() if v != fields[k].default}
        return given if len(given) > 1 else self.count

    @property
    def confound(self) -> bool:
        return bool(self.x and self.y)

    def total(self, rho: float) -> float:
        """The true scores' correlation, given their partial one."""
        return self.x * self.y + rho * math.sqrt((1 - self.x**2) * (1 - self.y**2))

    def partial(self, r: float, x_slope: float, y_slope: float) -> float:
        """Given the observed variables' correlation, and that of each with its true score."""
        x, y = (own * math.sqrt(self.reliability) for own in (self.x * x_slope, self.y * y_slope))
        return round(float(partial_r(r, x, y)), 12) + 0.0

    def mixed_in(self, x: Floats, y: Floats, random: Randomness) -> list[Floats]:
        """From the parts that are their own: the true scores, and the sum as measured."""
        true = measured = random.normals(x.shape)
        if self.reliability < 1:
            measured = _mixed(math.sqrt(self.reliability), true, random.normals(x.shape))
        return [_mixed(self.x, true, x), _mixed(self.y, true, y), measured]


NoneIfZero = AfterValidator(lambda given: given if given and given.count else None)


def partial_r(xy: Any, xz: Any, yz: Any) -> Any:
    return (xy - xz * yz) / np.sqrt((1 - xz * xz) * (1 - yz * yz))


def spread_out(total: Floats, count: int, random: Randomness) -> Floats:
    """Independent standard normal variables, given their sum in standard units."""
    each = normals(random, (count, *total.shape))
    return np.asarray(each + (total / math.sqrt(count) - each.mean(axis=0)))


def _mixed(loading: float, shared: Floats, own: Floats) -> Floats:
    return loading * shared + math.sqrt(1 - loading**2) * own
