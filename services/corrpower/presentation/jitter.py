"""Spreads a variable with few values, whose points would hide each other in a scatter plot."""

import numpy as np

from corrpower_schema.measures import Array


def has_few_values(values: Array) -> bool:
    return 1 < len(np.unique(values)) <= min(15, len(values) / 3)


def jittered(*variables: Array) -> list[Array]:
    random, spread = np.random.default_rng(0), []
    for values in variables:
        gap = np.diff(np.unique(values)).min() if has_few_values(values) else 0
        spread.append(values + gap * random.uniform(-0.18, 0.18, len(values)))
    return spread
