"""What a planning question asks, beside its spec, and what comes back."""

import math
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import Choice, Count, Number, Section

Share = Annotated[Number, Field(gt=0, lt=1)]


class Goal(Section):
    # FastAPI builds it as a query, and can silence pydantic's warning about that only at the start.
    model_config = ConfigDict(defer_build=False)

    find: Annotated[Literal["n", "r"], Choice] = Field("n", description="What is unknown.")
    power: Share = Field(0.8, description="The power to reach.")
    width: Annotated[Number, Field(gt=0, lt=2)] | None = Field(
        None, description="Plan for an interval no wider than this, not for power."
    )
    assurance: Share = Field(0.8, description="The share of samples that is to meet the width.")
    dropout: Number = Field(0, ge=0, lt=1, description="The share of recruits that will be lost.")
    comparisons: Count = Field(1, ge=1, le=10**6, description="Alpha is divided among so many.")
    max_n: Annotated[Count, Field(ge=3)] | None = Field(None, description="Give up beyond this n.")

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if self.width and self.find == "r":
            raise InputError("a width can be solved for n alone", "width")
        unused = "power" if self.width else "assurance"
        if getattr(self, unused) != Goal.model_fields[unused].default:
            raise InputError("a width goes with an assurance, and a test with a power", unused)
        return self

    @property
    def target(self) -> float:
        return self.assurance if self.width else self.power

    @property
    def digits(self) -> int:
        """So many decimals tell a rate at the target from 1."""
        return max(3, 1 + math.ceil(round(-math.log10(1 - self.target), 6)))

    def recruits(self, n: int) -> int:
        return math.ceil(n / (1 - Fraction(repr(float(self.dropout)))))


class Solution(BaseModel, frozen=True):
    """For one scenario, test and alpha."""

    row: dict[str, Any]
    headline: str
    """The answer in a few words."""
    usable: bool
    """Whether the row's `sentence` is a plan, and not the reason why there is none."""
    curve: list[tuple[float, float]]
    """The power, or the assurance, at values of the unknown."""


class SearchStatus(BaseModel, frozen=True):
    id: str
    state: Literal["running", "done", "failed"]
    goal: Goal
    factors: list[str]
    solutions: list[Solution | None]
    """None while it is being sought."""
    error: str | None = None
    warnings: list[str] = []
