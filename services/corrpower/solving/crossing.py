"""Finds the size at which a rate reaches its target. It only asks for the rate at given sizes."""

import math
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

from corrpower_schema.measures import Z_95, wilson

_NORMAL = NormalDist()
_FAR_TRIALS, _NEAR_TRIALS = 120, 500
# In normal quantiles of the rate: how far the main probes lie from the target, and which points
# are near enough to be pooled with them.
_STEP, _POOLED = 0.15, 0.75
_MOST_ROUNDS, _MOST_FULL_ROUNDS = 60, 6


class Probe(NamedTuple):
    """A request for fresh replicates, so many at each of some rising sizes."""

    sizes: Sequence[int]
    trials: int


@dataclass(frozen=True)
class Point:
    size: int
    successes: float
    trials: float

    @property
    def rate(self) -> float:
        return self.successes / self.trials

    def clear_of(self, target: float) -> bool:
        low, high = wilson(self.successes, self.trials, 3.5)
        return not low <= target <= high

    @property
    def probit(self) -> tuple[float, float]:
        """The normal quantile of the rate, and its weight."""
        rate = (self.successes + 0.5) / (self.trials + 1)
        z = _NORMAL.inv_cdf(rate)
        return z, self.trials * _NORMAL.pdf(z) ** 2 / (rate * (1 - rate))


@dataclass(frozen=True)
class Found:
    size: int | None
    """None if the target is not reached; the rate is then that at the largest size."""
    low: int | None
    high: int | None
    """None too if the interval reaches past the largest size."""
    rate: float
    error: float


class _Line:
    """The normal quantile of the rate against the root of the size, by weighted least squares."""

    def __init__(self, points: Sequence[Point], target: float) -> None:
        xs = [math.sqrt(point.size) for point in points]
        zs, weights = zip(*(point.probit for point in points), strict=True)
        self._weight = sum(weights)
        self._x, self._z = (
            sum(map(math.prod, zip(weights, v, strict=True))) / self._weight for v in (xs, zs)
        )
        self._spread = sum(w * (x - self._x) ** 2 for w, x in zip(weights, xs, strict=True))
        moments = (w * (x - self._x) * z for w, x, z in zip(weights, xs, zs, strict=True))
        self.slope = sum(moments) / self._spread
        self._gap = _NORMAL.inv_cdf(target) - self._z

    def size_at(self, beyond: float = 0) -> float:
        """Where the quantile is this far beyond the target's."""
        return max(0.0, self._x + (self._gap + beyond) / self.slope) ** 2

    def found(self, smallest: int, largest: int) -> Found:
        """With Fieller's 95% interval."""
        size, low, high = max(smallest, math.ceil(self.size_at())), smallest, math.inf
        if (square := self.slope**2 - Z_95**2 / self._spread) > 0:
            middle = self._gap * self.slope / square
            radius = math.sqrt(middle**2 - (self._gap**2 - Z_95**2 / self._weight) / square)
            ends = (max(0.0, self._x + middle + sign * radius) ** 2 for sign in (-1, 1))
            low, high = (max(smallest, math.ceil(end)) for end in ends)
        offset = math.sqrt(size) - self._x
        z = self._z + self.slope * offset
        error = (1 / self._weight + offset**2 / self._spread) ** 0.5
        return Found(
            size,
            low,
            int(high) if high <= largest else None,
            _NORMAL.cdf(z),
            _NORMAL.pdf(z) * error,
        )


class Search:
    """Brackets the target from a guess, then spends its replicates just either side of it."""

    def __init__(self, target: float, smallest: int, largest: int, replicates: int) -> None:
        self._target, self._smallest, self._largest = target, smallest, largest
        self._replicates, self._full_rounds = replicates, 0
        self.points: list[Point] = []
        """By rising size."""

    def run(self, guess: float) -> Generator[Probe, list[Point], Found]:
        step: Probe | Found = self._probe([guess / 1.2, guess * 1.2], _NEAR_TRIALS)
        for round in range(_MOST_ROUNDS + 1):
            if isinstance(step, Found):
                break
            self._full_rounds += step.trials == self._replicates > _NEAR_TRIALS
            self.add((yield step))
            step = self._next(
                last=self._full_rounds >= _MOST_FULL_ROUNDS or round == _MOST_ROUNDS - 1
            )
        assert isinstance(step, Found)
        return self._bounded(step)

    def _bounded(self, found: Found) -> Found:
        """A line through neighbours may be too flat to bound the answer, but other points do."""
        if not (found.size and found.low):
            return found
        clear = [point for point in self.points if point.clear_of(self._target)]
        lows = [p.size + 1 for p in clear if p.size < found.size and p.rate < self._target]
        highs = [p.size for p in clear if p.size >= found.size and p.rate > self._target]
        high = min(filter(None, [found.high, *highs]), default=None)
        return replace(found, low=max([found.low, *lows]), high=high)

    def add(self, points: Iterable[Point]) -> None:
        pooled = {point.size: point for point in self.points}
        for new in points:
            old = pooled.get(new.size, Point(new.size, 0, 0))
            pooled[new.size] = Point(
                new.size, old.successes + new.successes, old.trials + new.trials
            )
        self.points = sorted(pooled.values(), key=lambda point: point.size)

    def _probe(self, sizes: Iterable[float], trials: int) -> Probe:
        allowed = {min(max(round(size), self._smallest), self._largest) for size in sizes}
        return Probe(sorted(allowed), min(trials, self._replicates))

    def _is_full(self, *points: Point) -> bool:
        return all(point.trials >= 0.8 * self._replicates for point in points)

    def _next(self, last: bool) -> Probe | Found:
        passing = [i for i, point in enumerate(self.points) if point.rate >= self._target]
        if not passing or passing[0] == 0:
            return self._outwards(self.points[0 if passing else -1], last)
        under, over = self.points[passing[0] - 1 : passing[0] + 1]
        gap, rise = over.size - under.size, over.probit[0] - under.probit[0]
        if gap > 1 and rise > 2 * _POOLED and not last:
            return self._probe([under.size + gap / 3, over.size - gap / 3], _NEAR_TRIALS)
        line = self._line(under, over)
        lower, upper = math.floor(line.size_at(-_STEP)), math.ceil(line.size_at(_STEP))
        if upper - lower <= 3:
            # In very small samples a rate rises in jumps, so each size speaks for itself.
            if last or (gap == 1 and self._is_full(under, over)):
                return _Line([under, over], self._target).found(self._smallest, self._largest)
            done = {point.size for point in self.points if self._is_full(point)}
            sizes = {*range(lower, upper + 1), over.size - 1, over.size} - done
            return self._probe(sizes, self._replicates)
        centre = line.size_at()
        # A line through few replicates may be far too flat.
        lower, upper = max(lower, math.floor(centre / 1.2)), min(upper, math.ceil(centre * 1.2))
        near = [p for p in self.points if abs(p.size - centre) <= upper - lower]
        sides = [sum(p.trials for p in near if (p.size < centre) == side) for side in (True, False)]
        if last or (sum(sides) >= 1.8 * self._replicates and min(sides) >= self._replicates / 3):
            if centre <= self._largest:
                return line.found(self._smallest, self._largest)
            return _as_seen(self.points[-1], None)
        aimed = sum(sides) >= min(1.6 * _NEAR_TRIALS, self._replicates)
        return self._probe([lower, upper], self._replicates if aimed else _NEAR_TRIALS)

    def _line(self, under: Point, over: Point) -> _Line:
        z = _NORMAL.inv_cdf(self._target)
        near = [
            point
            for point in self.points
            if point in (under, over)
            or (
                abs(point.probit[0] - z) <= _POOLED
                and under.size / 2 <= point.size <= 2 * over.size
            )
        ]
        lines = _Line(near, self._target), _Line([under, over], self._target)
        within = (
            lines[0].slope > 0 and near[0].size / 1.5 < lines[0].size_at() < near[-1].size * 1.5
        )
        return lines[not within]

    def _outwards(self, edge: Point, last: bool) -> Probe | Found:
        """All points lie on one side of the target."""
        reached, clear = edge.rate >= self._target, edge.clear_of(self._target)
        if not last and edge.size != (self._smallest if reached else self._largest):
            far = abs(edge.probit[0] - _NORMAL.inv_cdf(self._target)) > _POOLED
            factor = (2 if far else 1.4) ** (-1 if reached else 1)
            size = math.floor(edge.size * factor) if reached else math.ceil(edge.size * factor)
            return self._probe([size], _FAR_TRIALS if far else _NEAR_TRIALS)
        if last or self._is_full(edge) or (clear and not reached):
            return _as_seen(edge, edge.size if reached else None)
        return self._probe([edge.size], self._replicates)


def _as_seen(point: Point, size: int | None) -> Found:
    return Found(
        size, size, size, point.rate, math.sqrt(point.rate * (1 - point.rate) / point.trials)
    )
