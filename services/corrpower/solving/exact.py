"""Pearson's r in normal data, whose distribution is known."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import gammainccinv, gammaincinv, ndtr, ndtri, stdtrit

from corrpower.solving.cases import Case
from corrpower_schema.measures import Array
from corrpower_schema.spec.declarations import ScenarioDeclaration

_SCORES = np.linspace(-7.5, 7.5, 151)
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()


def below(value: float, rho: float, n: int) -> float:
    """P(r <= value). For independent variables, r / sqrt(1 - r^2) is distributed as
    (Z + chi[n - 1] rho / sqrt(1 - rho^2)) / chi[n - 2]; the two chis are integrated out."""
    if abs(value) >= 1:
        return float(value > 0)
    slope, shift = (v / math.sqrt(1 - v * v) for v in (value, rho))
    return float(_WEIGHTS @ ndtr(slope * _chi(n - 2)[:, None] - shift * _chi(n - 1)) @ _WEIGHTS)


@lru_cache(maxsize=256)
def _chi(df: int) -> Array:
    tail = ndtr(-np.abs(_SCORES))
    halves = np.where(_SCORES < 0, gammaincinv(df / 2, tail), gammainccinv(df / 2, tail))
    return np.asarray(np.sqrt(2 * halves))


def success(case: Case, scenario: ScenarioDeclaration, n: int, direction: int) -> float:
    """The chance of a narrow enough interval, or else of a rejection in that direction, if any."""
    rho, controls = scenario.normal_theory() or (0.0, 0)
    n, entry = n - controls, case.test.entry()
    if case.goal.width:
        # The width is 2 sinh(2h) / (cosh(2z) + cosh(2h)), so it is narrow where |z| is large.
        h = -ndtri(case.alpha / 2) / math.sqrt(n - 3)
        z = math.acosh(max(1, 2 * math.sinh(2 * h) / case.goal.width - math.cosh(2 * h))) / 2
        return 1 - below(math.tanh(z), rho, n) + below(-math.tanh(z), rho, n)
    if "within" in entry:
        edge = math.tanh(max(0, math.atanh(entry["within"]) + ndtri(case.alpha) / math.sqrt(n - 3)))
        return below(edge, rho, n) - below(-edge, rho, n)
    side = {"greater": 1, "less": -1}.get(entry.get("alternative", ""), 0)
    tail = case.alpha if side else case.alpha / 2
    if "against" in entry:
        centre, reach = math.atanh(entry["against"]), -ndtri(tail) / math.sqrt(n - 3)
    else:
        centre, reach = 0.0, math.asinh(-stdtrit(n - 2, tail) / math.sqrt(n - 2))
    lower = below(math.tanh(centre - reach), rho, n) if max(side, direction) <= 0 else 0
    upper = 1 - below(math.tanh(centre + reach), rho, n) if min(side, direction) >= 0 else 0
    return lower + upper


def coverage(case: Case, n: int) -> float:
    rho, controls = case.scenario.normal_theory() or (0.0, 0)
    z, h = math.atanh(rho), -ndtri(case.alpha / 2) / math.sqrt(n - controls - 3)
    return below(math.tanh(z + h), rho, n - controls) - below(math.tanh(z - h), rho, n - controls)
