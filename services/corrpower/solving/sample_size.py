"""The search for the n at which one test reaches a power. It only asks for power at given n."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from corrpower_schema.measures import Z_95, wilson

_NORMAL = NormalDist()
_SCOUTING_REPLICATES, _AIMING_REPLICATES = 100, 600
_MAX_ATTEMPTS = 6


@dataclass(frozen=True)
class Probe:
    """A request for fresh replicates at some sample sizes."""

    sizes: Sequence[int]
    replicates: int


@dataclass(frozen=True)
class Point:
    n: int
    rejections: int
    replicates: int

    @property
    def interval(self) -> tuple[float, float]:
        """Wide enough for the search to rely on."""
        return wilson(self.rejections, self.replicates, 3.5)

    @property
    def probit(self) -> tuple[float, float]:
        """The normal quantile of the power, and its variance."""
        power = (self.rejections + 0.5) / (self.replicates + 1)
        z = _NORMAL.inv_cdf(power)
        return z, power * (1 - power) / (self.replicates * _NORMAL.pdf(z) ** 2)


@dataclass(frozen=True)
class Found:
    n: int
    low: int
    high: int | None
    """None if the interval reaches past the largest n."""


Search = Generator[Probe, list[Point], Found | Point]
"""Ends with the n, or with the power at the largest n if that falls short."""


def search(target: float, smallest: int, largest: int, replicates: int) -> Search:
    """Doubles n until the power is passed, then narrows in with pairs of sample sizes.

    The normal quantile of power is nearly linear in sqrt(n), so two points on either side give the
    n. The answer and its interval come from the last pair alone, which the search did not select.
    """
    n = min(max(smallest, 8), largest)
    while True:
        (point,) = yield Probe([n], _SCOUTING_REPLICATES)
        if point.rejections >= target * point.replicates:
            break
        if n == largest:
            if point.interval[1] < target:
                return point
            break
        n = min(2 * n, largest)

    guess, too_few, enough = n / 1.3, smallest - 1, math.inf
    plan = [(1.4, min(_AIMING_REPLICATES, replicates))] * 2 + [(1.12, replicates)] * _MAX_ATTEMPTS
    for attempt, (spread, count) in enumerate(plan):
        lower = max(smallest, min(math.floor(guess / spread), math.floor(largest / spread**2)))
        upper = min(largest, max(math.ceil(guess * spread), lower + 1))
        # In very small samples power rises in jumps, so each n is looked at.
        points = yield Probe(
            range(lower, upper + 1) if upper - lower <= 3 else [lower, upper], count
        )
        passed = next(
            (i for i, p in enumerate(points) if p.rejections >= target * count), len(points)
        )
        pair = points[max(0, min(passed, len(points) - 1) - 1) :][:2]
        guess, low, high = _crossing(pair[0], pair[-1], _NORMAL.inv_cdf(target))
        if attempt >= 2 and upper == largest and guess > largest:
            return points[-1]
        if attempt >= 2 and (lower <= guess <= upper or (lower == smallest and guess < lower)):
            break
        too_few = max([too_few, *(p.n for p in points if p.interval[1] < target)])
        enough = min([enough, *(p.n for p in points if p.interval[0] > target)])
        guess = guess if too_few <= guess <= enough else math.sqrt(too_few * enough)
        guess = min(max(guess, lower / 2, smallest), upper * 2, largest)
    else:
        low, high = 0, math.inf
    n, low = (max(smallest, math.ceil(value)) for value in (guess, low))
    return Found(n, low, max(n, math.ceil(high)) if high <= largest else None)


def _crossing(lower: Point, upper: Point, target: float) -> tuple[float, float, float]:
    """Where the line through two points meets the target, with Fieller's 95% interval."""
    (a, a_variance), (b, b_variance) = lower.probit, upper.probit
    if b <= a:
        return (0.0 if a + b > 2 * target else math.inf), 0.0, math.inf

    def size(share: float) -> float:
        return max(0.0, math.sqrt(lower.n) + share * (math.sqrt(upper.n) - math.sqrt(lower.n))) ** 2

    # The shares t with (a + t (b - a) - target)^2 <= z^2 ((1 - t)^2 var a + t^2 var b).
    gap, slope, z2 = a - target, b - a, Z_95**2
    square = slope**2 - z2 * (a_variance + b_variance)
    if square <= 0:
        return size(-gap / slope), 0.0, math.inf
    middle = -(gap * slope + z2 * a_variance) / square
    radius = math.sqrt(max(0.0, middle**2 - (gap**2 - z2 * a_variance) / square))
    return size(-gap / slope), size(middle - radius), size(middle + radius)
