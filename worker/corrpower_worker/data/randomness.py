"""What a scenario draws from."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from corrpower_worker.arrays import Floats
from corrpower_worker.data.normal import normals

Shape = tuple[int, int]

_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)


class Randomness(np.random.Generator):
    """numpy's generator, with faster normal values."""

    def __init__(self, key: int) -> None:
        super().__init__(np.random.SFC64(key))

    def normals(self, shape: tuple[int, ...]) -> Floats:
        return normals(self, shape)


class EvenRandomness(Randomness):
    """Stands in for `Randomness` when a population is measured.

    Each call gives another dimension of a Kronecker sequence, whose points fill the space far more
    evenly than random ones. Other kinds of draw, and further dimensions, stay random.
    """

    def __init__(self) -> None:
        super().__init__(0)
        self._primes = iter(_PRIMES)

    def normals(self, shape: tuple[int, ...]) -> Floats:
        if (prime := next(self._primes, None)) is None:
            return super().normals(shape)
        return _even_normals(prime, math.prod(shape)).reshape(shape).copy()

    def random(self, size: Any = None, *args: Any, **options: Any) -> Any:
        if args or options or not isinstance(size, tuple) or not (prime := next(self._primes, 0)):
            return super().random(size, *args, **options)
        return _even_shares(prime, math.prod(size)).reshape(size)


def _even_shares(prime: int, size: int) -> Floats:
    return np.asarray(np.arange(1, size + 1) * math.sqrt(prime) % 1)


@lru_cache(maxsize=8)
def _even_normals(prime: int, size: int) -> Floats:
    """By rank, so that each dimension on its own holds the exact quantiles."""
    values = np.empty(size)
    values[_even_shares(prime, size).argsort()] = ndtri((np.arange(size) + 0.5) / size)
    return values
