"""The signal f(X) of the `signal_noise` model, with the moments that set its strength."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import canonical, match_name
from corrpower_worker.arrays import Floats
from corrpower_worker.data.randomness import Randomness
from corrpower_worker.scenarios.formula import read_formula, tidy_formula
from corrpower_worker.scenarios.margins import NORMAL, Margin


@dataclass(frozen=True)
class Relationship:
    text: str
    signal: Callable[[Floats, Randomness], Floats]
    variance: float
    covariance: float | None
    """With X, where a formula gives it."""
    noise_sds: dict[str, float] | None = None
    """What the strength labels mean where X explains none of Y's variance."""
    x_size: float = 1.0
    """The root mean square of X."""


NAMED = {
    "mean_independence": Relationship(
        "0", lambda x, _: np.zeros_like(x), 0, 0, {"low": 1, "medium": 2, "high": 4}
    ),
    "linear": Relationship("2X", lambda x, _: 2 * x, 4, 2),
    "inverted_u": Relationship("-X^2", lambda x, _: -(x**2), 2, 0),
    "negative_exponential": Relationship(
        "-exp(-X)", lambda x, _: -np.exp(-x), math.e**2 - math.e, math.exp(0.5)
    ),
    "cyclic": Relationship(
        "sin 3X", lambda x, _: np.sin(3 * x), -math.expm1(-18) / 2, 3 * math.exp(-4.5)
    ),
    "missed_moderator": Relationship(
        "X or -X with equal chance",
        lambda x, random: np.copysign(x, random.random(x.shape) - 0.5),
        1,
        0,
        {"low": 1, "medium": 0.6, "high": 0.3},
    ),
}


def name_or_formula(value: Any) -> str:
    if (
        isinstance(value, str)
        and canonical(value) not in NAMED
        and re.search(r"(?i)(?<![a-z])x\b", value)
    ):
        return tidy_formula(value)
    try:
        return match_name(value, NAMED, "relationship")
    except InputError as error:
        raise InputError(f"{error}, or a formula in x") from None


@lru_cache(maxsize=1024)
def relationship_of(written: str, margin: Margin) -> Relationship:
    if written in NAMED and margin == NORMAL:
        return NAMED[written]
    shape = NAMED.get(written) or Relationship(
        written, lambda x, _: read_formula(written)(x), 0, None
    )
    x_size = math.sqrt(_moments(margin.from_normal)[1]) if margin.finite_variance else math.nan
    if shape.noise_sds:
        return replace(shape, covariance=None, x_size=x_size)
    unused = Randomness(0)
    variance, square = _moments(lambda z: shape.signal(margin.from_normal(z), unused))
    if not variance > 1e-18 * square:
        raise InputError("this is constant; for no signal use mean_independence", "relationship")
    return replace(shape, variance=variance, covariance=None, x_size=x_size)


def _moments(function: Callable[[Floats], Floats]) -> tuple[float, float]:
    """The variance and mean square of a function of a standard normal value.

    If they change with the grid's reach or step, they do not exist, as for 1/x or exp(x**2).
    """
    found = []
    for reach, points in ((8, 2**17), (5.5, 2**15)):
        z = (np.arange(points) + 0.5) * (2 * reach / points) - reach
        with np.errstate(all="ignore"):
            values, weights = function(z), np.exp(-z * z / 2)
            if not np.isfinite(values).all():
                cause = "this is not a finite number for every X; choose another `x_distribution`"
                raise InputError(cause, "relationship")
            mean = np.average(values, weights=weights)
            variance = float(np.average((values - mean) ** 2, weights=weights))
        found.append((variance, variance + float(mean) ** 2))
    if not abs(found[0][0] - found[1][0]) <= 0.05 * found[0][0] + 1e-18 * found[0][1]:
        raise InputError("with this X the signal has no finite variance", "relationship")
    return found[0]
