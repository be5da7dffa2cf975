"""Low-rank factors of HSIC's kernel matrices, which give its statistic cheaply but roughly."""

import numpy as np

from corrpower_worker.arrays import Floats, Ints, Positions, Singles
from corrpower_worker.kernels.gaussian import gaussian
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.simd import LANES, at, load, splat, store

_RESIDUAL_TRACE = 5e-3


class Factors:
    """Centred pivoted Cholesky factors, made only for the replicates that get permuted."""

    def __init__(self, points: Floats) -> None:
        self._points = points
        rows, n = points.shape
        self.columns = np.empty((rows, n, LANES * min(1 + n // 60, 4)), np.float32)
        self.ranks = np.zeros(rows, np.int64)
        self.residual = np.zeros(rows)

    def complete(self, rows: Ints) -> None:
        _factorize(self._points, rows, self.columns, self.ranks, self.residual)


@kernel
def _factorize(points: Floats, rows: Ints, columns: Singles, ranks: Ints, residual: Floats) -> None:
    n, width = columns.shape[1:]
    factor, unexplained = np.empty((width, n)), np.empty(n)
    for row in rows:
        if ranks[row]:
            continue
        unexplained.fill(1.0)
        columns[row].fill(0.0)
        v, rank, trace = points[row], 0, float(n)
        while rank < width and trace > _RESIDUAL_TRACE:
            pivot, column = unexplained.argmax(), factor[rank]
            centre, scale = v[pivot], 1 / np.sqrt(unexplained[pivot])
            for i in range(n):
                column[i] = gaussian((v[i] - centre) ** 2)
            for earlier in range(rank):
                weight = factor[earlier, pivot]
                for i in range(n):
                    column[i] -= weight * factor[earlier, i]
            trace = total = 0.0
            for i in range(n):
                column[i] *= scale
                unexplained[i] -= column[i] ** 2
                trace += unexplained[i]
                total += column[i]
            for i in range(n):
                columns[row, i, rank] = column[i] - total / n
            rank += 1
        ranks[row], residual[row] = rank, max(trace, 0.0) + 1e-10 * n


@kernel
def factor_traces(
    x: Singles, y: Singles, x_ranks: Ints, y_ranks: Ints, rows: Ints, orders: Positions
) -> Floats:
    """The sum of squares of G'F, with the rows of F permuted."""
    n, width = x.shape[1:]
    result, totals = np.empty(orders.shape[:2]), np.empty(LANES, np.float32)
    zero = splat(np.float32(0))
    for r, row in enumerate(rows):
        g, f = x[row], y[row]
        for b in range(orders.shape[1]):
            order, squares = orders[r, b], zero
            for left in range(0, x_ranks[row], 4):
                for right in range(0, y_ranks[row], LANES):
                    s0 = s1 = s2 = s3 = zero
                    for i in range(n):
                        partner, own = load(f, order[i] * width + right), i * width + left
                        s0 += splat(at(g, own)) * partner
                        s1 += splat(at(g, own + 1)) * partner
                        s2 += splat(at(g, own + 2)) * partner
                        s3 += splat(at(g, own + 3)) * partner
                    squares += s0 * s0 + s1 * s1 + s2 * s2 + s3 * s3
            store(totals, 0, squares)
            result[r, b] = totals.sum()
    return result
