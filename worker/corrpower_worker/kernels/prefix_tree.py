"""Sums over all earlier positions, with updates, in O(log n).

Like a Fenwick tree, but with eight children to a node, each holding the sum of its left
siblings. An update is one vector addition a level, and no branch depends on the data.
"""

from typing import Any

from numpy.typing import NDArray

from corrpower_worker.kernels.jit import helper
from corrpower_worker.kernels.simd import add_after, at


@helper
def tree_size(n: int) -> int:
    """The length of an array that serves positions 0 to n inclusive."""
    return n + n // 7 + 96


@helper
def sum_below(tree: NDArray[Any], n: int, position: int) -> Any:
    total = at(tree, position)
    level = 0
    while n >= 8:
        level += (n | 7) + 1
        n >>= 3
        position >>= 3
        total += at(tree, level + position)
    return total


@helper
def add_at(tree: NDArray[Any], n: int, position: int, value: Any) -> None:
    add_after(tree, position, value)
    level = 0
    while n >= 8:
        level += (n | 7) + 1
        n >>= 3
        position >>= 3
        add_after(tree, level + position, value)
