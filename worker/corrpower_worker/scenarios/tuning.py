"""Finds the rho at which a coefficient of the population has a given value."""

from collections.abc import Callable

LARGEST_RHO = 0.9999


def rho_for(coefficient: Callable[[float], tuple[float, float]], value: float) -> float | None:
    """`coefficient` gives a value that rises with rho, and its standard error.

    Secant steps within a bracket, in five decimals, so that every processor finds the same.
    None if the value is out of reach.
    """
    start = coefficient(0.0)[0]
    if value == start:
        return 0.0
    sign, target = (1 if value > start else -1), abs(value - start)
    low, high, last = 0.0, 1.0, (0.0, 0.0)
    rho = min(max(round(target, 5), 1e-5) if start else target, LARGEST_RHO)
    while True:
        found, error = coefficient(sign * rho)
        found = sign * (found - start)
        if abs(found - target) <= max(2 * error, 1e-5):
            return sign * rho
        if found < target and rho == LARGEST_RHO:
            return None
        low, high = (rho, high) if found < target else (low, rho)
        slope, last = (found - last[1]) / (rho - last[0]), (rho, found)
        rho = round(min(rho + (target - found) / max(slope, 1e-9), LARGEST_RHO), 5)
        if not low < rho < high:
            rho = round(min((low + high) / 2, LARGEST_RHO), 5)
        if rho in (low, high):
            return sign * rho
