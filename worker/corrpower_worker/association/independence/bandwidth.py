"""The three-stage direct plug-in bandwidth (Wand and Jones) for the Epanechnikov kernel."""

import numpy as np

from corrpower_worker.arrays import Floats
from corrpower_worker.kernels.jit import helper, kernel, ordered_kernel
from corrpower_worker.kernels.simd import LANES
from corrpower_worker.kernels.spacing import close_gaps

# Beyond this many bandwidths the normal density and its derivatives are under 1e-14 of their peak.
_REACH = 9.6


@helper
def _quantile(ordered: Floats, share: float) -> float:
    """R's type 7, less the smallest value."""
    position = share * (len(ordered) - 1)
    i = int(position)
    return float((ordered[i] - ordered[0]) + (position - i) * (ordered[i + 1] - ordered[i]))


@helper
def _turn(angle: float) -> tuple[float, float]:
    """Cosine and sine within +-pi, from the half angle's Taylor series, which vectorise."""
    square, cos, sin = angle * angle / 4, 1.0, 1.0
    for k in range(20, 0, -2):
        cos = 1 - cos * square * (1 / (k * (k - 1)))
        sin = 1 - sin * square * (1 / (k * (k + 1)))
    sin *= angle / 2
    return cos * cos - sin * sin, 2 * sin * cos


@kernel
def _curvature(ordered: Floats, scale: float, g: float, order: int) -> float:
    """|psi_r(g)|, where psi_r(g) = mean_ij He_r(u) phi(u) / g^(r+1) and u = (z_i - z_j) / g.

    In frequency terms the double sum is the integral of t^r exp(-t^2/2) |mean_j exp(i t u_j)|^2
    over t > 0, over pi. The trapezoid rule gives that to rounding from a few dozen nodes, once
    its period exceeds the sample's range by the kernel's reach.
    """
    n = len(ordered)
    u, _ = close_gaps(ordered, scale * g, _REACH)
    step = 2 * np.pi / (u[n - 1] + _REACH)
    # Whole vectors, whose spare places add nothing.
    size, middle = n + -n % LANES, u[n - 1] / 2
    turn_cos, turn_sin, cos, sin = np.zeros(size), np.zeros(size), np.ones(size), np.zeros(size)
    for i in range(n):
        turn_cos[i], turn_sin[i] = _turn(step * (u[i] - middle))
    total = 0.0
    for node in range(1, int(_REACH / step) + 2):
        real = imaginary = 0.0
        for i in range(size):
            c = cos[i] * turn_cos[i] - sin[i] * turn_sin[i]
            s = cos[i] * turn_sin[i] + sin[i] * turn_cos[i]
            cos[i], sin[i] = c, s
            real += c
            imaginary += s
        t = node * step
        total += t**order * np.exp(-t * t / 2) * (real**2 + imaginary**2)
    return float(total * step / (np.pi * n * n * g ** (order + 1)))


@ordered_kernel
def plug_in_bandwidths(ordered: Floats) -> Floats:
    rows, n = ordered.shape
    bandwidths = np.empty(rows)
    peak = np.sqrt(2 / np.pi)
    for row in range(rows):
        v = ordered[row]
        width = v[n - 1] - v[0]  # as the unit, so that no square is out of range
        sd = width * np.std((v - v[n // 2]) / width) * np.sqrt(n / (n - 1))
        robust = (_quantile(v, 0.75) - _quantile(v, 0.25)) / 1.349
        scale = min(sd, robust) if robust > 0 else sd
        g8 = (2**6.5 / (9 * n)) ** (1 / 11)
        g6 = (15 * peak / (n * _curvature(v, scale, g8, 8))) ** (1 / 9)
        g4 = (3 * peak / (n * _curvature(v, scale, g6, 6))) ** (1 / 7)
        bandwidths[row] = scale * (15 / (n * _curvature(v, scale, g4, 4))) ** (1 / 5)
    return bandwidths
