"""The Gaussian kernel function of HSIC."""

from corrpower_worker.kernels.jit import helper

REACH = 6.5  # exp(-6.5^2) < 1e-18


@helper
def gaussian(square: float) -> float:
    """exp(-square) to 1e-14, as a Taylor polynomial squared six times, which vectorises."""
    u = min(square, REACH**2) * (-1 / 64)
    u2 = u * u
    even = 1 + u2 * (1 / 2 + u2 * (1 / 24 + u2 * (1 / 720 + u2 * (1 / 40320))))
    odd = u * (1 + u2 * (1 / 6 + u2 * (1 / 120 + u2 * (1 / 5040))))
    # The series' error grows with `square`, but more slowly than the result shrinks.
    value = even + odd
    for _ in range(6):
        value *= value
    return value
