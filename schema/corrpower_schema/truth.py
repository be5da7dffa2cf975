"""What is true of a scenario's population, and what that means for one test."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Hypothesis = Literal["independence", "zero_correlation"]
Kind = Literal["type_i_error", "power"]


@dataclass(frozen=True)
class Population:
    independent: bool
    r: float | None
    """The correlation of X and Y, if it exists."""
    ranks_correlate: bool = False
    """Set where r is zero although the correlation of their ranks is not."""


class Truth(NamedTuple):
    """For one test in one cell."""

    null_holds: bool
    """Whether the test's null hypothesis holds, which makes a rejection an error."""

    @property
    def kind(self) -> Kind:
        return "type_i_error" if self.null_holds else "power"
