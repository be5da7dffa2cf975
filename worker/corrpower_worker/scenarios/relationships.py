"""The signal f(X) of the `signal_noise` model, with the moments that set its strength."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from corrpower_schema.errors import InputError
from corrpower_schema.spec.fields import canonical, match_name
from corrpower_worker.arrays import Floats
from corrpower_worker.data.randomness import Randomness
from corrpower_worker.scenarios.formula import read_formula, tidy_formula
from corrpower_worker.scenarios.margins import NORMAL, Margin

_OfNormal = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Relationship:
    text: str
    signal: Callable[[Floats, Randomness], Floats]
    variance: float
    """Infinite if there is none."""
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
    x_size = math.sqrt(_moments(margin.from_normal, margin.reach).square)
    if shape.noise_sds:
        return replace(shape, covariance=None, x_size=x_size)
    unused = Randomness(0)
    moments = _moments(lambda z: shape.signal(margin.from_normal(z), unused), margin.reach)
    if moments.exist and not moments.variance > 1e-18 * moments.square:
        raise InputError("this is constant; for no signal use mean_independence", "relationship")
    variance = moments.variance if moments.exist else math.inf
    return replace(shape, variance=variance, covariance=None, x_size=x_size)


class _Moments(NamedTuple):
    variance: float
    square: float
    exist: bool = True

    def agree(self, other: "_Moments") -> bool:
        gap = abs(self.variance - other.variance)
        return math.isfinite(gap) and gap <= 0.05 * self.variance + 1e-18 * self.square


def _moments(function: _OfNormal, reach: float) -> _Moments:
    """Of a function of a standard normal value, which can be followed as far out as `reach`."""
    usual, coarse = _on_grid(function, 8, 2**17), _on_grid(function, 5.5, 2**15)
    if usual.agree(coarse):
        return usual
    # At a pole, as in 1/x, the sums grow as the step shrinks. Otherwise the tails matter.
    if coarse.agree(_on_grid(function, 5.5, 2**17)) and _tails_fade(function, reach):
        whole = _on_grid(function, max(8, reach), 2**18)
        return whole._replace(exist=math.isfinite(whole.square))
    return usual._replace(exist=False)


def _on_grid(function: _OfNormal, reach: float, points: int) -> _Moments:
    z = (np.arange(points) + 0.5) * (2 * reach / points) - reach
    with np.errstate(all="ignore"):
        values, weights = function(z), np.exp(-z * z / 2)
        if not np.isfinite(values[np.abs(z) <= 8]).all():
            cause = "this is not a finite number for every X; choose another `x_distribution`"
            raise InputError(cause, "relationship")
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights)
        return _Moments(float(variance), float(variance + mean**2))


def _tails_fade(function: _OfNormal, reach: float) -> bool:
    """Whether f^2 times the probability further out still falls at the end of the reach."""
    z = np.linspace(reach - 2, reach, 512).reshape(2, -1)
    with np.errstate(all="ignore"):
        squares = np.maximum(function(z) ** 2, function(-z) ** 2)
        inner, outer = (squares * ndtr(-z)).max(axis=1)
    return bool(outer < 0.9 * inner)
