"""Pearson's r of one sample."""

import numpy as np

from corrpower_worker.arrays import Floats
from corrpower_worker.kernels.jit import helper


@helper
def _centred_products(xs: Floats, ys: Floats) -> tuple[float, float, float]:
    n = len(xs)
    sx = sy = xx = yy = xy = 0.0
    for i in range(n):
        sx += xs[i]
        sy += ys[i]
    for i in range(n):
        dx, dy = xs[i] - sx / n, ys[i] - sy / n
        xx += dx * dx
        yy += dy * dy
        xy += dx * dy
    return xx, yy, xy


@helper
def _to_unit_size(values: Floats) -> None:
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    for i in range(len(values)):
        values[i] /= largest


@helper
def shifted_correlation(xs: Floats, ys: Floats) -> float:
    """Of samples with one of their values taken off, which is exact where an offset dwarfs the
    spread. It may rescale them."""
    xx, yy, xy = _centred_products(xs, ys)
    if not (1e-140 < xx < 1e140 and 1e-140 < yy < 1e140):  # xx * yy might be out of range
        _to_unit_size(xs)
        _to_unit_size(ys)
        xx, yy, xy = _centred_products(xs, ys)
    r = xy / np.sqrt(xx * yy)
    return float(np.sign(xy) if abs(r) > 1 - 5e-16 else r)
