"""Merges points that are equal in both variables, which makes heavily tied data cheap."""

from corrpower_worker.arrays import Ints, Positions
from corrpower_worker.kernels.jit import helper


@helper
def merge_points(
    x_below: Positions, y_below: Positions, order: Positions, latest: Ints, cells: Ints
) -> int:
    """Fills the first columns of `cells` with each distinct point's place in x, its place in y and
    its count, by rising x, and returns how many there are. `latest` is scratch space."""
    latest.fill(-1)
    count = first_with_this_x = 0
    for i in range(len(order)):
        if x_below[i] == i:
            first_with_this_x = count
        y = y_below[order[i]]
        if latest[y] >= first_with_this_x:
            cells[2, latest[y]] += 1
        else:
            cells[0, count], cells[1, count], cells[2, count] = x_below[i], y, 1
            latest[y] = count
            count += 1
    return count
