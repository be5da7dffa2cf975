"""Lays permutations side by side, so that one vector operation serves sixteen of them."""

from corrpower_worker.arrays import Positions, Reals
from corrpower_worker.kernels.jit import helper
from corrpower_worker.kernels.simd import LANES


@helper
def fill_lanes(lanes: Reals, values: Reals, orders: Positions, first: int) -> int:
    """Sets lanes[i, k] = values[orders[first + k, i]], and returns how many lanes are in use."""
    used = min(LANES, len(orders) - first)
    for lane in range(used):
        order = orders[first + lane]
        for i in range(len(order)):
            lanes[i, lane] = values[order[i]]
    return used
