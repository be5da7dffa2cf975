"""The correlation of two functions of correlated normal variables, by integrals on a grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from corrpower_worker.arrays import Floats

_REACH, _POINTS = 12, 2**14
_STEP = 2 * _REACH / _POINTS


@cache
def _grid() -> tuple[Floats, Floats]:
    z = (np.arange(_POINTS) + 0.5) * _STEP - _REACH
    density = np.exp(-z * z / 2)
    return z, density / density.sum()


@dataclass(frozen=True)
class Score:
    """A standardized variable whose mean, given a standard normal W, is `scale` times a curve
    in W. The true score has the correlation `loading` with W."""

    curve: Floats | None = None
    """On the grid, with mean 0 and variance 1. None is W itself, which needs no integral."""
    loading: float = 1.0
    scale: float = 1.0

    @classmethod
    def of(cls, function: Callable[[Floats], Floats], loading: float = 1.0) -> Self:
        z, weights = _grid()
        values = function(z)
        values = values - (values * weights).sum()
        with np.errstate(all="ignore"):
            return cls(values / np.sqrt((values * values * weights).sum()), loading)

    def scaled(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor)

    @property
    def slope(self) -> float:
        """Its correlation with the true score."""
        z, weights = _grid()
        linear = 1.0 if self.curve is None else float((self.curve * z * weights).sum())
        return linear * self.loading * self.scale

    def correlation(self, other: "Score", rho: float) -> float:
        """Given that of the true scores."""
        if self.curve is None or other.curve is None:
            return rho * self.slope * other.slope
        (z, weights), rho = _grid(), rho * self.loading * other.loading
        # The other's mean given W is its curve, blurred by what W leaves unexplained.
        frequencies = 2 * math.pi * np.fft.rfftfreq(_POINTS, _STEP)
        blur = np.exp(-(1 - rho * rho) * frequencies**2 / 2)
        expected = np.interp(rho * z, z, np.fft.irfft(np.fft.rfft(other.curve) * blur))
        return float((self.curve * expected * weights).sum()) * self.scale * other.scale
