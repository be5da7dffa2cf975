"""A sorted sample under a kernel function that vanishes beyond some distance."""

from typing import Any

import numpy as np

from corrpower_worker.arrays import EPSILON, Floats
from corrpower_worker.kernels.jit import helper, ordered_kernel
from corrpower_worker.kernels.simd import LANES, at, maximum


@ordered_kernel
def close_gaps(values: Floats, scale: float, reach: float) -> tuple[Floats, float]:
    """`values / scale` from zero up, with each gap wider than `reach` narrowed to `reach`.

    No distance within reach changes, and an outlier costs neither precision nor range. With a
    scale of zero, all distinct values are out of each other's reach. Also returns how far the
    rounding of the input can move a distance within reach.
    """
    closed = np.zeros(len(values))
    anchor, magnitude = 0, 0.0
    for i in range(1, len(values)):
        gap = values[i] - values[i - 1]
        if gap == 0:
            closed[i] = closed[i - 1]
        elif gap >= reach * scale:
            anchor = i
            closed[i] = closed[i - 1] + reach
        else:
            closed[i] = closed[anchor] + (values[i] - values[anchor]) / scale
            magnitude = max(magnitude, (abs(values[i]) + gap) / scale)
    return closed, EPSILON * (magnitude + closed[-1])


@helper
def epanechnikov(gap: Any, zero: Any, one: Any) -> Any:
    """Of a vector of gaps. `zero` and `one` are vectors of its type."""
    return maximum(one - gap * gap, zero)


@helper
def neighbourhood(points: Floats, first: int, low: int, high: int) -> tuple[int, int]:
    """Moves `low` and `high` on, to span all within reach of a vector of points from `first`."""
    n = len(points)
    while points[first] - at(points, low) >= 1:
        low += 1
    while high < n and at(points, high) - points[min(n, first + LANES) - 1] < 1:
        high += 1
    return low, high
