"""How many points lie below and to the left of each point: the core of Kendall's and
Hoeffding's statistics."""

from corrpower_worker.arrays import Ints, Positions
from corrpower_worker.kernels.jit import helper
from corrpower_worker.kernels.prefix_tree import add_at, sum_below


@helper
def count_quadrants(
    x_up_to: Positions,
    y_below: Positions,
    y_up_to: Positions,
    order: Positions,
    tied: bool,
    tree: Ints,
    counts: Ints,
) -> None:
    """Sets counts[i] for the point with the i-th smallest x to four numbers of points:
    (x <, y <), (x <, y <=), (x <=, y <) and (x <=, y <=), the last including the point itself."""
    n = len(order)
    tree.fill(0)
    if not tied:
        for i in range(n):
            below = sum_below(tree, n, int(order[i]))
            counts[i, 0] = counts[i, 1] = counts[i, 2] = below
            counts[i, 3] = below + 1
            add_at(tree, n, int(order[i]), 1)
        return
    start = 0
    while start < n:
        stop = int(x_up_to[start])
        for column in (0, 2):
            for i in range(start, stop):
                counts[i, column] = sum_below(tree, n, int(y_below[order[i]]))
                counts[i, column + 1] = sum_below(tree, n, int(y_up_to[order[i]]))
            if column == 0:
                for i in range(start, stop):
                    add_at(tree, n, int(order[i]), 1)
        start = stop
