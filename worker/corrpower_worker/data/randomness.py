"""What a scenario draws from."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri

from corrpower_worker.arrays import Floats
from corrpower_worker.data.normal import Tabulated, normals

Shape = tuple[int, int]

_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)


class Randomness(np.random.Generator):
    """numpy's generator, with faster normal values."""

    def __init__(self, key: int) -> None:
        super().__init__(np.random.SFC64(key))

    def normals(self, shape: tuple[int, ...]) -> Floats:
        return normals(self, shape)


class EvenRandomness(Randomness):
    """Stands in for `Randomness` when a population's cut points are placed.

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


class WeightedRandomness(Randomness):
    """Stands in for `Randomness` when a population's moments are measured.

    Each row is a Kronecker sequence with a random shift of its own, so the rows' spread gives the
    error. While `wide` is set, normal values reach twice as far out, and `weights` undoes that;
    heavy tails then count as they should.
    """

    def __init__(self, round: int, shape: Shape, wide: bool) -> None:
        super().__init__(round)
        self.shape, self.wide, self.weights = shape, wide, np.ones(shape)
        self._round, self._primes = round, iter(_PRIMES)

    def _next_prime(self, size: object) -> int:
        return next(self._primes, 0) if size == self.shape else 0

    def normals(self, shape: tuple[int, ...]) -> Floats:
        if not (prime := self._next_prime(shape)):
            return super().normals(shape)
        z = _shifted_normals(prime, self._round, self.shape).astype(np.float64)
        if self.wide:
            self.weights *= np.exp(-1.5 * z * z)
            z *= 2
        return z

    def random(self, size: Any = None, *args: Any, **options: Any) -> Any:
        if args or options or not (prime := self._next_prime(size)):
            return super().random(size, *args, **options)
        return _shifted_shares(prime, self._round, self.shape)

    def chisquare(self, df: Any, size: Any = None) -> Any:
        if size != self.shape or np.ndim(df):
            return super().chisquare(df, size)
        return np.exp(_log_chisquare(df)(self.normals(size)))


def _shifted_shares(prime: int, round: int, shape: Shape) -> Floats:
    shifts = np.random.default_rng([prime, round]).random((shape[0], 1))
    return np.asarray((_even_shares(prime, shape[1]) + shifts) % 1)


@lru_cache(maxsize=64)
def _shifted_normals(prime: int, round: int, shape: Shape) -> Floats:
    """In single precision, so that all the rounds that categories need can be kept."""
    return np.asarray(ndtri(_shifted_shares(prime, round, shape)), np.float32)


@lru_cache(maxsize=16)
def _log_chisquare(df: float) -> Tabulated:
    return Tabulated(lambda z: np.log(2 * gammaincinv(df / 2, ndtr(z))))


def _even_shares(prime: int, size: int) -> Floats:
    return np.asarray(np.arange(1, size + 1) * math.sqrt(prime) % 1)


@lru_cache(maxsize=8)
def _even_normals(prime: int, size: int) -> Floats:
    """By rank, so that each dimension on its own holds the exact quantiles."""
    values = np.empty(size)
    values[_even_shares(prime, size).argsort()] = ndtri((np.arange(size) + 0.5) / size)
    return values
