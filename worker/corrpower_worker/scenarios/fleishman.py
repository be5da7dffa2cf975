"""Fleishman's cubic in a standard normal value, with a given skewness and excess kurtosis."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from corrpower_schema.errors import InputError
from corrpower_worker.arrays import Floats


class Cubic(NamedTuple):
    """-c + bz + cz^2 + dz^3, which has mean 0 and variance 1."""

    b: float
    c: float
    d: float

    def at(self, z: Floats) -> Floats:
        return ((self.d * z + self.c) * z + self.b) * z - self.c

    @property
    def monotone(self) -> bool:
        return self.c**2 <= 3 * self.b * self.d


def _at(tilt: Floats, turn: Floats) -> Floats:
    """b, c and d. A variance of 1 puts the weights of the Hermite polynomials on a sphere."""
    c, d = np.sin(tilt) / math.sqrt(2), np.cos(tilt) * np.sin(turn) / math.sqrt(6)
    return np.array([np.cos(tilt) * np.cos(turn) - 3 * d, c, d])


@lru_cache(maxsize=1)
def _nodes() -> tuple[Floats, Floats]:
    """Exact up to the twelfth power."""
    z, weights = hermegauss(7)
    return z, weights / weights.sum()


def _moments(angles: Floats) -> Floats:
    z, weights = _nodes()
    values = Cubic(*_at(*angles)[..., None]).at(z)
    return np.array([values**3 @ weights, values**4 @ weights - 3])


@lru_cache(maxsize=256)
def fleishman_cubic(skewness: float, kurtosis: float) -> Cubic:
    """Of the cubics that fit, a monotone one, and else the one that is closest to z itself."""
    from scipy.optimize import root

    found = []
    for start in itertools.product((0, 0.4, 0.8, 1.2), (-1.2, -0.6, 0, 0.4, 0.8, 1.3)):
        signed = np.multiply(start, (np.sign(skewness), 1))
        fit = root(lambda angles: _moments(angles) - (skewness, kurtosis), signed, tol=1e-14)
        if np.abs(fit.fun).max() < 1e-10:
            # Rounded, so that every processor draws the same data.
            b, c, d = _at(*fit.x).round(10).tolist()
            found.append(Cubic(b, c, d) if b + 3 * d > 0 else Cubic(-b, c, -d))
    if not found:
        raise _out_of_reach(skewness, kurtosis)
    return max(found, key=lambda cubic: (cubic.monotone, cubic.b + 3 * cubic.d))


def _out_of_reach(skewness: float, kurtosis: float) -> InputError:
    quarter = np.linspace(0, np.pi / 2, 300)
    angles = np.array(np.meshgrid(quarter, np.r_[-quarter, quarter]))
    skews, kurtoses = _moments(angles)
    if not (near := kurtoses[np.abs(np.abs(skews) - abs(skewness)) < 0.01]).size:
        cause = f"Fleishman's cubic reaches no skewness beyond about {skews.max():.1f} either way"
        return InputError(cause, "skewness")
    impossible = " (no distribution has these moments)" * (kurtosis < skewness**2 - 2)
    return InputError(
        f"at a skewness of {skewness:g}, Fleishman's cubic reaches an excess kurtosis from about "
        f"{near.min():.1f} to {near.max():.0f}, but not {kurtosis:g}{impossible}",
        "kurtosis",
    )
