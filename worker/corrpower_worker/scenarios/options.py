"""The settings that any scenario may add, to make its data look like real measurements."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Generic, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import Choice, Count, Number, Section, as_list, canonical, number

T = TypeVar("T")

_MAX_CATEGORIES = 101


def _none_by_name(value: Any) -> Any:
    return None if isinstance(value, str) and canonical(value) == "none" else value


Optional = BeforeValidator(_none_by_name)
"""Lets `none` be a level of a factor."""


class Pair(Section, Generic[T]):
    """One setting for both variables, or `{x: ..., y: ...}`."""

    shorthand_types: ClassVar[list[str]] = ["string", "number", "array", "object"]
    x: Annotated[T | None, Optional] = None
    y: Annotated[T | None, Optional] = None

    @classmethod
    def _spelled_out(cls, data: object) -> object:
        if isinstance(data, Mapping) and {"x", "y"} & set(map(canonical, data)):
            return data
        return {"x": data, "y": data}

    @model_serializer(mode="wrap")
    def _shortest(self, serialize: SerializerFunctionWrapHandler) -> Any:
        pair = {key: value for key, value in serialize(self).items() if value is not None}
        # A bare list would be read back as the levels of a factor.
        return pair.get("x") if self.x == self.y and not isinstance(pair.get("x"), list) else pair

    def of(self, variable: int) -> T | None:
        return (self.x, self.y)[variable]


def _none_if_unset(pair: Pair[Any] | None) -> Pair[Any] | None:
    return None if pair and pair.x is None and pair.y is None else pair


OptionalPair = AfterValidator(_none_if_unset)
"""A setting that neither variable has is no setting."""


def _categories(value: Any) -> int | tuple[float, ...]:
    if len(values := as_list(value)) > 1:
        shares = tuple(map(number, values))
        if len(shares) > _MAX_CATEGORIES or min(shares) <= 0 or not abs(sum(shares) - 1) <= 0.011:
            raise InputError(
                f"expected up to {_MAX_CATEGORIES} positive proportions that sum to 1; "
                f"these sum to {sum(shares):g}"
            )
        return shares
    if not ((count := number(value)).is_integer() and 2 <= count <= _MAX_CATEGORIES):
        raise InputError(
            f"expected 2 to {_MAX_CATEGORIES} categories, got {count:g}; "
            "write proportions as {x: [0.2, 0.8], y: [0.5, 0.5]}"
        )
    return int(count)


Categories = Annotated[int | tuple[float, ...], BeforeValidator(_categories)]
Reliability = Annotated[Number, Field(ge=0.001, le=1)]
Items = Annotated[Count, Field(ge=1, le=100)]
Share = Annotated[Number, Field(ge=0, le=0.99)]


class RangeRestriction(Section):
    """Only those between two population quantiles of a variable are sampled."""

    shorthand_types: ClassVar[list[str]] = ["string", "number"]
    variable: Annotated[Literal["x", "y"], Choice] = "x"
    low: Number = Field(0, ge=0, lt=1)
    high: Number = Field(1, gt=0, le=1)

    @classmethod
    def _spelled_out(cls, data: object) -> object:
        if isinstance(data, Mapping):
            return data
        if not 0 < (kept := number(data)) <= 1:
            raise InputError(f"the share that is kept must be above 0 and at most 1, got {kept:g}")
        return {"low": round(1 - kept, 12)}

    @model_validator(mode="after")
    def _keeps_enough(self) -> Self:
        if self.kept < 0.00999:
            raise InputError("at least 1% of the population must lie between `low` and `high`")
        return self

    @property
    def kept(self) -> float:
        return self.high - self.low


class Outliers(Section):
    """Some observations are moved by `size` standard deviations."""

    shorthand_types: ClassVar[list[str]] = ["string", "number"]
    count: Annotated[Count, Field(ge=0, le=10**6)] | None = None
    """So many in every data set."""
    share: Annotated[Number, Field(ge=0, le=0.5)] | None = None
    """Or each observation with this chance."""
    size: Number = Field(5, ge=-1e6, le=1e6)
    place: Annotated[Literal["x", "y", "both", "opposite"], Choice] = "y"
    """`both` moves X and Y the same way, and `opposite` moves Y the other way."""

    @classmethod
    def _spelled_out(cls, data: object) -> object:
        if isinstance(data, Mapping):
            return data
        return {"share" if 0 < number(data) < 1 else "count": data}

    @model_validator(mode="after")
    def _has_one_amount(self) -> Self:
        if (self.count is None) == (self.share is None):
            raise InputError("give either `count` or `share`")
        return self

    @property
    def shifts(self) -> tuple[float, float]:
        """For X and Y, in standard deviations."""
        x, y = {"x": (1, 0), "y": (0, 1), "both": (1, 1), "opposite": (1, -1)}[self.place]
        return (x * self.size, y * self.size) if self.count or self.share else (0.0, 0.0)
