"""How many points lie below and to the left of each point: the core of Kendall's and
Hoeffding's statistics."""

from corrpower_worker.arrays import Ints, Positions
from corrpower_worker.kernels.jit import helper
from corrpower_worker.kernels.prefix_tree import add_at, sum_below
from corrpower_worker.kernels.tied_cells import merge_points


@helper
def count_quadrants(
    x_below: Positions,
    y_below: Positions,
    y_up_to: Positions,
    order: Positions,
    tied: bool,
    tree: Ints,
    cells: Ints,
) -> int:
    """Merges equal points as `merge_points` does, and returns how many remain. Rows 3 to 6 of
    `cells` get four numbers of points: (x <, y <), (x <, y <=), (x <=, y <) and (x <=, y <=),
    the last including the point itself."""
    n = len(order)
    distinct = merge_points(x_below, y_below, order, tree, cells) if tied else n
    tree.fill(0)
    if not tied:
        for i in range(n):
            below = sum_below(tree, n, int(order[i]))
            cells[0, i], cells[1, i], cells[2, i] = i, order[i], 1
            cells[3, i] = cells[4, i] = cells[5, i] = below
            cells[6, i] = below + 1
            add_at(tree, n, int(order[i]), 1)
        return n
    stop = 0
    while stop < distinct:
        start = stop
        while stop < distinct and cells[0, stop] == cells[0, start]:
            stop += 1
        for row in (3, 5):
            for i in range(start, stop):
                cells[row, i] = sum_below(tree, n, cells[1, i])
                cells[row + 1, i] = sum_below(tree, n, int(y_up_to[cells[1, i]]))
            if row == 3:
                for i in range(start, stop):
                    add_at(tree, n, cells[1, i], cells[2, i])
    return distinct
