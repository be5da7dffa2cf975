import numpy as np
from scipy.special import ndtr

from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Level
from corrpower_worker.arrays import Bools, Floats, Keys, Positions
from corrpower_worker.association.kinds import AssociationTest, Findings, sorting_seconds
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence, KnownPValues
from corrpower_worker.kernels.jit import helper, kernel
from corrpower_worker.kernels.streams import shuffled_place, stream_value


class Xi(AssociationTest):
    """Chatterjee's xi, of Y as a function of X, with its asymptotic test."""

    name = "xi"
    rank_based = True
    title = "Chatterjee's rank correlation xi of Y on X"
    sources = (literature.CHATTERJEE,)
    coefficient_range = (-1.0, 1.0)

    def procedure(self) -> list[str]:
        return ["ties in X broken at random", "its asymptotic upper-tailed test"]

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        x, y = batch.x, batch.y
        order = batch.pairing
        if x.tied.any():
            order = _break_ties(order, x.below, batch.keys)
        xi, variance = _xi(order, y.below, y.up_to, y.tied)
        return KnownPValues(xi, ndtr(-xi * np.sqrt(batch.n / variance)))

    def seconds(self, n: int, level: Level) -> float:
        return 1.2 * sorting_seconds(n)


@kernel
def _break_ties(pairing: Positions, x_below: Positions, keys: Keys) -> Positions:
    """Shuffles each run of equal x from its order by y, so that the input's order plays no part."""
    rows, n = pairing.shape
    order, places = np.empty_like(pairing), np.empty(n, np.uint32)
    run_of, filled = np.empty(n, np.uint32), np.empty(n, np.uint32)
    for row in range(rows):
        for i in range(n):
            start = np.int64(x_below[row, i])
            # Negative counters, which the replicate's permutations never use.
            places[i] = x_below[row, i] + shuffled_place(
                stream_value(keys[row], -2 - start), i - start
            )
        for i in range(n):
            run_of[pairing[row, i]], filled[i] = x_below[row, i], i
        for y in range(n - 1, -1, -1):
            i = filled[run_of[np.uint64(y)]]
            filled[run_of[np.uint64(y)]] = i + 1
            order[row, i] = order[row, places[i]]
            order[row, places[i]] = y
    return order


@helper
def _tied_variance(below: Positions, spread: float) -> float:
    """Chatterjee's estimate (a - 2b + c^2) / d^2, whose terms would cancel for a rare high value.
    The numerator is also the mean over all pairs of (P (1 - Q))^2, where P <= Q are the shares of
    the sample below the two values."""
    n, earlier, total = len(below), 0.0, 0.0
    for i in range(n):
        square = float(below[i]) ** 2
        total += (2 * earlier + square) * (n - float(below[i])) ** 2
        earlier += square
    return total / spread**2


@kernel
def _xi(
    order: Positions, y_below: Positions, y_up_to: Positions, tied: Bools
) -> tuple[Floats, Floats]:
    """1 - n sum |r_{i+1} - r_i| / (2 sum l (n - l)), and n times its null variance."""
    rows, n = order.shape
    xi, variance = np.empty(rows), np.empty(rows)
    for row in range(rows):
        ranks, jumps, spread = y_up_to[row], 0, 0.0
        for i in range(1, n):
            jumps += int(abs(np.int64(ranks[order[row, i]]) - np.int64(ranks[order[row, i - 1]])))
        for i in range(n):
            spread += float(y_below[row, i]) * (n - y_below[row, i])
        xi[row] = 1 - n * (jumps / (2 * spread))
        variance[row] = _tied_variance(y_below[row], spread) if tied[row] else 0.4
    return xi, variance
