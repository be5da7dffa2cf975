"""Counter-based random streams: SplitMix64, whose i-th value needs none of the earlier ones."""

from typing import Any

import numpy as np

from corrpower_worker.arrays import Keys, Positions
from corrpower_worker.kernels.jit import helper, kernel


@helper
def stream_value(key: Any, index: Any) -> Any:
    z = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def _place(item: int, random32: Any) -> Any:
    return (random32 * np.uint64(item + 1)) >> np.uint64(32)


@helper
def _draw_places(key: Any, places: Positions) -> None:
    """Where each item goes among the earlier ones. On its own, this loop vectorises."""
    for pair in range(len(places) // 2):
        bits = stream_value(key, pair)
        places[2 * pair] = _place(2 * pair, bits >> np.uint64(32))
        places[2 * pair + 1] = _place(2 * pair + 1, bits & np.uint64(0xFFFFFFFF))


@helper
def shuffle(key: Any, order: Positions, scratch: Positions) -> None:
    """Fills `order` with the permutation that `key` names (Fisher and Yates, inside out).
    `scratch` is longer by 16."""
    _draw_places(key, scratch[: (len(order) + 15) // 16 * 16])
    for item in range(len(order)):
        place = scratch[item]
        order[item] = order[place]
        order[place] = item


@kernel
def stream_values(keys: Keys, start: int, stop: int) -> Keys:
    """Values `start` up to `stop` of each key's stream."""
    values = np.empty((len(keys), stop - start), np.uint64)
    for row in range(len(keys)):
        for column in range(stop - start):
            values[row, column] = stream_value(keys[row], start + column)
    return values


@kernel
def shuffles(keys: Keys, n: int) -> Positions:
    """One permutation for each element of a matrix of keys."""
    orders = np.empty((keys.shape[0], keys.shape[1], n), np.uint32)
    scratch = np.empty(n + 16, np.uint32)
    for row in range(keys.shape[0]):
        for column in range(keys.shape[1]):
            shuffle(keys[row, column], orders[row, column], scratch)
    return orders
