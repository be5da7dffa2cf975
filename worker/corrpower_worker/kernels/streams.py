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
def shuffled_place(key: Any, item: Any) -> Any:
    """Where an item goes among the earlier ones. Two items share a value of the stream."""
    bits = stream_value(key, item >> 1)
    random32 = bits & np.uint64(0xFFFFFFFF) if item & 1 else bits >> np.uint64(32)
    return (random32 * np.uint64(item + 1)) >> np.uint64(32)


@helper
def _shuffle(key: Any, order: Positions, places: Positions) -> None:
    """Fills `order` with the permutation that `key` names (Fisher and Yates, inside out)."""
    for pair in range(len(places) // 2):  # on its own, this loop vectorises
        places[2 * pair] = shuffled_place(key, 2 * pair)
        places[2 * pair + 1] = shuffled_place(key, 2 * pair + 1)
    for item in range(len(order)):
        place = places[item]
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
    places = np.empty(n + -n % 16, np.uint32)
    for row in range(keys.shape[0]):
        for column in range(keys.shape[1]):
            _shuffle(keys[row, column], orders[row, column], places)
    return orders
