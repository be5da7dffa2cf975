"""The sequential bounds' risk, in exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from corrpower_worker.kernels.streams import shuffles, stream_values
from corrpower_worker.permutation.stopping import bounds, looks


def wrong_stop_chance(total, allowed, risk, reaching):
    """Counts, among all placements of the reaching permutations, those that stop wrongly."""
    stops = bounds(total, allowed, risk)
    rule = dict(
        zip(
            looks(total),
            zip(stops.reject.tolist(), stops.retain.tolist(), strict=True),
            strict=True,
        )
    )
    paths, wrong = {0: 1}, 0
    for done in range(1, total + 1):
        counts = range(min(paths, default=0), min(reaching, max(paths, default=-2) + 1) + 1)
        paths = {c: paths.get(c, 0) + paths.get(c - 1, 0) for c in counts}
        if done in rule:
            reject, retain = rule[done]
            for count in [c for c in paths if c <= reject or c >= retain]:
                ways = paths.pop(count) * math.comb(total - done, reaching - count)
                wrong += ways * ((count <= reject) != (reaching <= allowed))
    assert not any(paths.values()), "every path must have stopped by the end"
    return Fraction(wrong, math.comb(total, reaching))


@pytest.mark.parametrize(
    ("total", "allowed", "risk"),
    [
        (1000, 49, 1e-4),
        (1000, 24, 1e-4),
        (1000, 4, 1e-5),
        (100, 4, 1e-4),
        (5000, 249, 1e-4),
        (999, 499, 0.01),
    ],
)
def test_the_worst_case_risk_is_kept_and_mostly_used(total, allowed, risk):
    worst = [wrong_stop_chance(total, allowed, risk, k) for k in (allowed, allowed + 1)]
    assert max(worst) <= risk
    assert allowed < 20 or min(worst) > risk / 2


def test_no_other_number_of_exceedances_is_riskier():
    chances = [wrong_stop_chance(200, 19, 1e-3, k) for k in range(201)]
    assert max(chances) == max(chances[19:21]) <= 1e-3


@pytest.mark.parametrize(("allowed", "risk"), [(9, 0), (0, 0), (0, 1e-12), (198, 1e-9)])
def test_curtailing_alone_never_errs(allowed, risk):
    assert not any(wrong_stop_chance(199, allowed, risk, k) for k in (0, allowed, allowed + 1, 199))


@pytest.mark.parametrize("n", [4, 5])
def test_shuffles_are_uniform_and_serially_independent(n):
    orders = shuffles(stream_values(np.array([7], np.uint64), 0, 3_000_000), n)[0]
    assert np.all(np.sort(orders) == np.arange(n))
    codes = orders @ n ** np.arange(n)
    kinds = np.searchsorted(np.unique(codes), codes)
    pairs = np.bincount(
        kinds[::2] * math.factorial(n) + kinds[1::2], minlength=math.factorial(n) ** 2
    )
    assert stats.chisquare(pairs).pvalue > 1e-3
