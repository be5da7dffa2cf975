import numpy as np
import pytest
from scipy import stats

import corrpower
from corrpower.operations.local import Studies
from corrpower.solving.sample_size import Point, search
from corrpower_schema.settings import Settings

U_SHAPE = {"model": "signal_noise", "relationship": "inverted_u", "strength": "medium"}


def test_pearsons_n_is_the_exact_one():
    document = {"tests": "pearson", "scenarios": {"model": "bivariate", "rho": [0.1, 0.3, 0.5]}}
    for row, exact in zip(corrpower.solve(document, 0.8).rows, [782, 84, 29], strict=True):
        assert abs(row["n"] - exact) <= max(1, 0.03 * exact)
        assert row["n_low"] <= row["n"] <= row["n_high"]
        assert (row["power"], row["type_i_error"]) == pytest.approx((0.8, 0.05), abs=0.025)
        assert f"needs n = {row['n']} " in row["sentence"]
    with Studies(Settings()) as studies:
        assert studies.list().total == 0


def test_a_power_that_is_out_of_reach_is_said_so():
    scenarios = [U_SHAPE, {"model": "bivariate", "rho": 0}]
    u_shape, null = corrpower.solve({"tests": "pearson", "scenarios": scenarios}, max_n=500).rows
    assert (u_shape["n"], null["n"]) == (None, None)
    assert "does not reach a power of 0.8 by n = 500" in u_shape["sentence"]
    assert "null hypothesis holds" in null["sentence"]


def searched(power_at, seed, largest=2000, target=0.8):
    random, steps = np.random.default_rng(seed), search(target, 3, largest, 10_000)
    probe = next(steps)
    try:
        while True:
            count = probe.replicates
            probe = steps.send(
                [Point(n, random.binomial(count, power_at(n)), count) for n in probe.sizes]
            )
    except StopIteration as end:
        return end.value


@pytest.mark.parametrize(("effect", "target"), [(0.08, 0.8), (0.1, 0.5), (0.12, 0.95)])
def test_the_interval_covers_as_often_as_it_says(effect, target):
    def power_at(n):
        return stats.ncx2.sf(stats.chi2.isf(0.05, 3), 3, n * effect**2)

    exact = 1 + np.searchsorted(power_at(np.arange(1, 2001)), target)
    found = [searched(power_at, seed, target=target) for seed in range(300)]
    assert 0.92 <= np.mean([f.low <= exact <= (f.high or 2000) for f in found]) <= 0.99


def test_odd_power_curves_end_the_search():
    assert searched(lambda n: 1.0, 1).n == 3
    assert searched(lambda n: 1.0 * (n >= 6), 1).n == 6
    assert isinstance(searched(lambda n: 0.77, 1), Point)
    assert isinstance(searched(lambda n: min(1, n / 100), 1, largest=70), Point)
