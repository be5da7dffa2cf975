"""Every built-in test against its definition."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrpower import run_test
from corrpower.conformance.samples import MARGINS, batch_of, draw, named
from corrpower_schema.settings import Limits
from corrpower_schema.spec.declarations import Level
from corrpower_worker.association.independence import hhg
from corrpower_worker.association.independence.hhg.ranked import RankedDistances
from corrpower_worker.association.kinds import PermutationTest
from corrpower_worker.catalog import catalog
from corrpower_worker.kernels.streams import shuffles, stream_values
from tests import naive

BUILT_IN = {
    name: kind for name, kind in catalog().tests.items() if "corrpower_worker" in kind.__module__
}

every_test = pytest.mark.parametrize("name", BUILT_IN)
every_margin = pytest.mark.parametrize("margin", MARGINS)


def close(value):
    if isinstance(value, tuple):  # the range of a statistic that breaks ties at random
        return pytest.approx(np.mean(value), abs=np.ptp(value) / 2 + 1e-9)
    return pytest.approx(value, rel=1e-7, abs=1e-7, nan_ok=True)


@every_test
@every_margin
@pytest.mark.parametrize("n", [6, 13, 33, 64, 256, 257])
def test_equals_the_definition(name, margin, n):
    x, y = (v[:1] if n > 100 else v[:3] for v in draw(margin, 20, n, effect=0.5))
    statistics = named(name).examine(batch_of(x, y), {}).statistics
    assert list(statistics) == [
        close(naive.STATISTICS[name](*pair)) for pair in zip(x, y, strict=True)
    ]


@every_test
@given(
    st.lists(st.tuples(*[st.integers(-3, 3) | st.integers(-999, 999)] * 2), min_size=5, max_size=11)
)
def test_equals_the_definition_on_any_small_sample(name, pairs):
    x, y = np.array(pairs, float).T
    expected = naive.STATISTICS[name](x, y) if np.ptp(x) and np.ptp(y) else math.nan
    assert run_test(x, y, name, permutations=1, **BUILT_IN[name].example).statistic == close(
        expected
    )


@pytest.mark.parametrize("name", [n for n, k in BUILT_IN.items() if issubclass(k, PermutationTest)])
@every_margin
def test_enumerated_pvalue_equals_the_definition(name, margin):
    x, y = (v[0] for v in draw(margin, 20, 5, effect=0.5))
    values = np.array([naive.STATISTICS[name](x, np.array(p)) for p in itertools.permutations(y)])
    if "alternative" in catalog().tests[name].model_fields:
        values = np.abs(values)
    reached = (values >= values[0] - 1e-11 * max(1, abs(values[0]))).sum()
    assert run_test(x, y, name, permutations=120).pvalue == reached / 120


@pytest.mark.parametrize("name", [n for n in BUILT_IN if named(n).max_n(Limits()) == 10**6])
@pytest.mark.parametrize("tied", [False, True])
def test_nothing_overflows_at_the_largest_n(name, tied):
    x = np.arange(10**6) // (2 if tied else 1)
    largest = {"taustar": 2 / 3, "pearson_studentized": 1000 / 1.8**0.5}.get(name, 1)
    assert run_test(x, x, name, permutations=1).statistic == pytest.approx(largest, rel=1e-4)


@pytest.mark.parametrize("name", [n for n in BUILT_IN if named(n).permutation_count])
def test_is_not_needlessly_conservative(name):
    batch = batch_of(*draw("normal", 5000, 20))
    evidence = named(name).examine(batch, {})
    assert evidence.rejects(Level.of(0.05, None), np.ones(batch.size, bool)).mean() >= 0.03


@pytest.mark.parametrize("n", [4, 17, 65, 130, 256, 257, 512, 513])
@pytest.mark.parametrize("decimals", [2, 12])
def test_hhgs_kernels_agree_on_every_permutation(n, decimals, monkeypatch):
    """Each threshold is one of the values, which rounded scores alone would misjudge."""
    x, y = (v.round(decimals) for v in draw("normal", 2, n, effect=0.1))
    batch = batch_of(x, y)
    orders = shuffles(stream_values(batch.keys, 0, 19), n)
    by_lanes = RankedDistances(batch.x.sorted, batch.y.sorted)
    monkeypatch.setattr(hhg.ranked, "TREE_SECONDS", 0)
    expected = RankedDistances(batch.x.sorted, batch.y.sorted).values(batch.rows, orders)
    assert np.array_equal(by_lanes.values(batch.rows, orders), expected)
    for cuts in expected.T[:6, :, None]:
        screened = by_lanes.values(batch.rows, orders, cuts[:, 0])
        assert np.array_equal(np.sign(screened - cuts), np.sign(expected - cuts))


@pytest.mark.parametrize("margin", ["normal", "one_decimal"])
def test_hhgs_kernel_for_large_samples_equals_the_definition(margin, monkeypatch):
    monkeypatch.setattr(hhg.ranked, "TREE_SECONDS", 0)
    x, y = (v[0] for v in draw(margin, 1, 260, effect=0.3))
    assert run_test(x, y, "hhg", permutations=1).statistic == close(naive.hhg(x, y))
