"""Whether a variable has a finite variance, where only a sample of it can tell."""

import numpy as np

from corrpower_worker.arrays import Floats

_TAIL_POINTS, _FEWEST_POINTS = 1000, 30
_LEAST_INDEX = 2.25
"""Three and a half standard errors above 2."""
_RAREST = 1e-7
"""Margins are cut off not far beyond this, which would make any tail look light."""


def has_variance(values: Floats, weights: Floats) -> bool:
    """By Hill's estimate of the tail's index, as far out as the points allow.

    The variance is finite if the index is over 2. In doubt it is not.
    """
    distances = np.abs(values - np.median(values))
    order = distances.argsort()[::-1]
    distances, weights = distances[order], weights[order] / weights.sum()
    beyond = weights.cumsum()
    points = beyond**2 / (weights**2).cumsum()

    def is_light(last: int) -> bool:
        if distances[last] == 0:
            return True
        excess = np.average(np.log(distances[:last] / distances[last]), weights=weights[:last])
        return bool(excess < 1 / _LEAST_INDEX)

    # The second look is rougher, but sees a heavy tail that only a few of the cases have.
    reached = beyond >= _RAREST
    sure, rough = int(np.argmax(reached & (points >= _TAIL_POINTS))), int(np.argmax(reached))
    return is_light(sure) and (points[rough] < _FEWEST_POINTS or is_light(rough))
