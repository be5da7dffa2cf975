"""A mean table score above which HHG is certain enough to reject. docs/shortcuts.md has the proof.

Without tied distances, the statistic is a mean over centres of scores Z that all have one
distribution under permutation. So P(mean >= t) <= E(Z - u)+ / (t - u) for any u < t.
"""

import math
import threading
from collections.abc import Callable

import numpy as np

from corrpower_worker.arrays import Floats, Ints, Positions
from corrpower_worker.association.independence.hhg.scores import entropy_table
from corrpower_worker.data.batch import stream_key
from corrpower_worker.kernels.hhg_tables import table_score
from corrpower_worker.kernels.jit import kernel
from corrpower_worker.kernels.prefix_tree import add_at, sum_below, tree_size
from corrpower_worker.kernels.streams import shuffles, stream_values
from corrpower_worker.permutation.certificates import safe_pvalue

_DRAWS = 2**18
_PILOT_DRAWS = 2**14
_CAP = 24.0
_BEYOND_CAP = 8 * math.exp(-_CAP / 2)  # bounds E(Z - _CAP)+

_samples: dict[int, Floats] = {}
_criticals: dict[tuple[int, float, int, int], float] = {}
_lock = threading.Lock()


def critical_score(
    n: int, risk: float, permutations: int, allowed: int, checkpoint: Callable[[], None]
) -> float:
    key = (n, risk, permutations, allowed)
    with _lock:
        if key not in _criticals:
            if n not in _samples:
                _samples.clear()
                _samples[n] = centre_scores(n, checkpoint)
            # A quarter of the risk goes to the estimate, and the rest to the binomial tail.
            q = safe_pvalue(0.75 * risk, permutations, allowed)
            _criticals[key] = score_bound(_samples[n], n, q, 0.25 * risk)
        return _criticals[key]


def score_bound(scores: Floats, n: int, q: float, risk: float) -> float:
    """u + E(Z - u)+ / q, with an upper confidence bound for the expectation."""
    u = float(np.quantile(scores[:_PILOT_DRAWS], 1 - q))
    cap = min(_CAP, (n - 2) * math.log(2))
    if u >= cap:
        return math.inf
    excess = np.clip(scores[_PILOT_DRAWS:], u, cap) - u
    # The product of (1 - bet W) / (1 - bet E W) has mean 1, so it rarely exceeds 1 / risk.
    bet = 0.9 / (cap - u)
    bound = -math.expm1(np.log1p(-bet * excess).mean() + math.log(risk) / len(excess)) / bet
    return u + (bound + _BEYOND_CAP) / q


def centre_scores(n: int, checkpoint: Callable[[], None]) -> Floats:
    """Independent draws of Z, from a stream that depends on n alone."""
    table, unit = entropy_table(n)
    key = np.array([stream_key("hhg centre", n)], np.uint64)
    sums, step = [], max(1, 2**18 // n)
    for start in range(0, _DRAWS, step):
        checkpoint()
        orders = shuffles(stream_values(key, start, min(_DRAWS, start + step)), n - 1)
        sums.append(_centre_sums(orders[0], table))
    constant = (n - 1) * table[n - 2] - 4 * table[: n - 1].sum()
    scores: Floats = (np.concatenate(sums) + constant) / (unit * (n - 1))
    return scores


@kernel
def _centre_sums(ranks: Positions, table: Ints) -> Ints:
    draws, others = ranks.shape
    sums, tree = np.zeros(draws, np.int64), np.empty(tree_size(others), np.int32)
    for draw in range(draws):
        tree.fill(0)
        total = 0
        for a in range(others):
            b = int(ranks[draw, a])
            c = sum_below(tree, others, b)
            add_at(tree, others, b, 1)
            total += table_score(table, others + 1, a, a - c, others - 1 - a - b + c)
        sums[draw] = total
    return sums
