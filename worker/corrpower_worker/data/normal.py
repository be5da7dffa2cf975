"""Standard normal values, and other distributions as functions of them.

Drawing is most of the time of a study of cheap tests, and numpy's generators are several times
slower than these.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from corrpower_worker.arrays import Floats
from corrpower_worker.kernels.jit import helper, kernel, ordered_kernel
from corrpower_worker.kernels.simd import at
from corrpower_worker.kernels.streams import stream_value

_LAYERS, _AHEAD = 256, 1024
_BASE = 3.6541528853610088  # where the lowest of 256 layers of equal area ends
_LARGEST_Z, _STEPS_PER_UNIT = 8, 1024


def normals(random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    key = np.uint64(random.bit_generator.random_raw())
    return _ziggurat(key, math.prod(shape), *_layers()).reshape(shape)


@cache
def _layers() -> tuple[Floats, Floats]:
    """Their widths, and the density there."""
    height = math.exp(-(_BASE**2) / 2)
    area = _BASE * height + math.sqrt(math.pi / 2) * math.erfc(_BASE / math.sqrt(2))
    widths = [area / height, _BASE]
    while len(widths) < _LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    edges = np.array([*widths, 0.0])
    return edges, np.exp(-(edges**2) / 2)


@kernel
def _ziggurat(key: np.uint64, size: int, widths: Floats, heights: Floats) -> Floats:
    """Marsaglia and Tsang's method, with separate bits for the layer and the position."""
    values, ahead, filled, counter = np.empty(size), np.empty(_AHEAD, np.int64), 0, 0
    while filled < size:
        first, stop = counter, counter + min(_AHEAD, size - filled)
        for i in range(_AHEAD):  # on its own, this loop vectorises
            ahead[i] = stream_value(key, first + i)
        while counter < stop:
            bits = at(ahead, counter - first)
            counter += 1
            layer = bits & (_LAYERS - 1)
            z = ((bits >> 11) + 0.5) * 2.0**-52 * at(widths, layer)
            accepted = abs(z) < at(widths, layer + 1)
            while not accepted:
                u, v = _share(key, counter), _share(key, counter + 1)
                counter += 2
                if layer:
                    low, high = at(heights, layer), at(heights, layer + 1)
                    accepted = low + u * (high - low) < np.exp(-z * z / 2)
                    break
                beyond = -np.log(u) / _BASE
                z, accepted = math.copysign(_BASE + beyond, z), -2 * np.log(v) > beyond**2
            values[np.uint64(filled)] = z
            filled += accepted
    return values


@helper
def _share(key: np.uint64, counter: int) -> float:
    return float((stream_value(key, counter) >> np.uint64(11)) + 0.5) * 2.0**-53


class Tabulated:
    """A function of a standard normal value, interpolated in steps of 1/1024.

    A distribution made this way is off by about 1e-7 in probability.
    """

    def __init__(self, function: Callable[[Floats], Floats]) -> None:
        steps = _LARGEST_Z * _STEPS_PER_UNIT
        self.table = function(np.arange(-steps, steps + 1) / _STEPS_PER_UNIT)

    def __call__(self, z: Floats) -> Floats:
        return _interpolate(self.table, z.ravel()).reshape(z.shape)


@ordered_kernel
def _interpolate(table: Floats, z: Floats) -> Floats:
    values = np.empty(len(z))
    for i in range(len(z)):
        position = (z[i] + _LARGEST_Z) * _STEPS_PER_UNIT
        step = min(max(int(position), 0), len(table) - 2)
        low = at(table, step)
        values[i] = low + (position - step) * (at(table, step + 1) - low)
    return values
