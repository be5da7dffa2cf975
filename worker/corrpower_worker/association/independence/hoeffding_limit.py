"""The large-sample null distribution of Hoeffding's D: half of sum_jk chi^2_1 / (jk)^2."""

from functools import cache

import numpy as np
from scipy.special import erfc

from corrpower_worker.arrays import Floats

_LARGEST_PRODUCT = 80
_TILT = 0.85
_PERIOD = 240.0
_TABLE_END = 60.0


def limiting_tail(z: Floats) -> Floats:
    grid, ratio = _tail_ratio()
    z = np.maximum(z, 0)
    tail: Floats = np.minimum(1.0, np.interp(np.sqrt(z), grid, ratio) * erfc(np.sqrt(z)))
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
    points = 2**18
    z = np.arange(points) * _PERIOD / points
    tail = np.fft.hfft(np.exp(log_mgf) / s, points) / _PERIOD * np.exp(-_TILT * z)
    root = np.sqrt(z[z <= _TABLE_END])
    return root, tail[: len(root)] / erfc(root)
