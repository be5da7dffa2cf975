"""The large-sample null distribution of Hoeffding's D: half of sum_jk chi^2_1 / (jk)^2."""

import math
from functools import cache

import numpy as np
from scipy.special import erfc

from corrpower_worker.arrays import Floats
from corrpower_worker.kernels.jit import kernel

_LARGEST_PRODUCT = 80
_TILT = 0.85
_PERIOD, _POINTS = 240.0, 2**18
_TABLE_END = 60.0


def limiting_tail(z: Floats) -> Floats:
    return _interpolated(z, *_tail_ratio())


@kernel
def _interpolated(z: Floats, grid: Floats, ratio: Floats) -> Floats:
    tail = np.empty(len(z))
    for i in range(len(z)):
        root = np.sqrt(max(z[i], 0.0))
        k = int(min(root**2 * (_POINTS / _PERIOD), len(grid) - 2))
        share = min(1.0, (root - grid[k]) / (grid[k + 1] - grid[k]))
        tail[i] = min(1.0, (ratio[k] + share * (ratio[k + 1] - ratio[k])) * math.erfc(root))
    return tail


@cache
def _tail_ratio() -> tuple[Floats, Floats]:
    """The tail over that of its leading term, against sqrt(z). The ratio levels off.

    The moment generating function is inverted along Re s = _TILT, which keeps the far tail's
    relative precision. The small terms that are left out enter by their mean and variance.
    """
    products = np.arange(1, _LARGEST_PRODUCT + 1)
    divisors = (products[:, None] % products == 0).sum(axis=1)
    weights = 1.0 / products**2
    s = _TILT + 2j * np.pi / _PERIOD * np.arange(8000)
    log_mgf = -0.5 * (np.log(1 - s[:, None] * weights) * divisors).sum(axis=1)
    log_mgf += s * ((np.pi**2 / 6) ** 2 - divisors @ weights) / 2
    log_mgf += s**2 * ((np.pi**4 / 90) ** 2 - divisors @ weights**2) / 4
    z = np.arange(_POINTS) * _PERIOD / _POINTS
    tail = np.fft.hfft(np.exp(log_mgf) / s, _POINTS) / _PERIOD * np.exp(-_TILT * z)
    root = np.sqrt(z[z <= _TABLE_END])
    return root, tail[: len(root)] / erfc(root)
