"""What is true of a scenario, and what that means for one test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Hypothesis = Literal["independence", "zero_correlation"]
Kind = Literal["type_i_error", "power"]

CLEARLY = 5
"""What can only be measured differs from zero beyond so many of its standard errors."""


@dataclass(frozen=True)
class Population:
    """The target: X and Y after their measurement, but before outliers."""

    independent: bool
    """Given the true covariates, if there are any."""
    r: float | None
    """Their correlation, if it exists; with covariates, the partial one as measured."""
    direction: int = 0
    """1 or -1 where the relationship is monotone."""
    measured: bool = False
    """Whether `independent` was found on a large sample, and not from the model's structure."""
    r_error: float = 0.0
    """The standard error of r, or of cut points that were measured."""
    samples: Callable[[], Sequence[Any]] | None = None
    """Large samples of X, Y and any covariates, one to a row; None where symmetry makes every
    coefficient zero."""


Coefficient = Callable[[Population], tuple[float, float]]
"""Gives a coefficient of a population, and its standard error."""


@dataclass(frozen=True)
class Sampling:
    """What a scenario's data sets are like, outliers included. A test's size depends on it."""

    independent: bool
    normal: bool
    """Whether at least one variable is."""
    tied: bool
    covariates: int = 0
    """If there are any, `independent` is given them as they are measured."""


class Truth(NamedTuple):
    """For one test in one cell."""

    null_holds: bool
    """Whether the test's null hypothesis is true, which makes a rejection an error."""
    on_edge: bool = False
    """Whether it only just holds, so that the rate should be alpha and not less."""
    direction: int = 0
    """The sign that a rejection must have to be right, or 0 for any."""
    measured: bool = False
    """Whether the above rests on a large sample."""
    exact: bool = False
    """Whether the test's size in the matching null is at most alpha by construction."""
    null_key: int = 0
    """Names the matching null. A cell on the edge with this key and n shows the size there."""
    value: float | None = None
    """The test's own coefficient in the target population, if it has an interval."""
