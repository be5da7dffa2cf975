"""What every registered test must do."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrpower import run_test
from corrpower_schema.declarations import Level
from corrpower_worker.association.base import PermutationTest, ResamplingTest
from corrpower_worker.catalog import catalog
from tests import naive
from tests.support.batches import MARGINS, batch_of, draw, named

every_test = pytest.mark.parametrize("name", catalog().tests)
every_margin = pytest.mark.parametrize("margin", MARGINS)


def every(kind):
    return pytest.mark.parametrize(
        "name", [name for name, test in catalog().tests.items() if issubclass(test, kind)]
    )


def close(value):
    return pytest.approx(value, rel=1e-7, abs=1e-7, nan_ok=True)


@every_test
@every_margin
@pytest.mark.parametrize("n", [6, 13, 33, 64, 256, 257])
def test_equals_the_definition(name, margin, n):
    x, y = (v[:1] if n > 100 else v[:3] for v in draw(margin, 20, n, effect=0.5))
    statistics = named(name).examine(batch_of(x, y), {}).statistics
    assert list(statistics) == close(list(map(naive.STATISTICS[name], x, y)))


@every_test
@given(
    st.lists(st.tuples(*[st.integers(-3, 3) | st.integers(-999, 999)] * 2), min_size=5, max_size=11)
)
def test_equals_the_definition_on_any_small_sample(name, pairs):
    x, y = np.array(pairs, float).T
    expected = naive.STATISTICS[name](x, y) if np.ptp(x) and np.ptp(y) else math.nan
    assert run_test(x, y, name, permutations=1).statistic == close(expected)


@every(PermutationTest)
@every_margin
def test_enumerated_pvalue_equals_the_definition(name, margin):
    x, y = (v[0] for v in draw(margin, 20, 5, effect=0.5))
    values = np.array([naive.STATISTICS[name](x, np.array(p)) for p in itertools.permutations(y)])
    if "alternative" in catalog().tests[name].model_fields:
        values = np.abs(values)
    reached = (values >= values[0] - 1e-11 * max(1, abs(values[0]))).sum()
    assert run_test(x, y, name, permutations=120).pvalue == reached / 120


@every(PermutationTest)
@every_margin
@pytest.mark.parametrize("n", [9, 70, 300, 600])
def test_permutations_side_by_side_equal_one_at_a_time(name, margin, n):
    batch = batch_of(*(v[:2] for v in draw(margin, 20, n)))
    statistic, rows = named(name).statistic(batch), np.arange(batch.size)
    orders = np.random.default_rng(1).random((batch.size, 21, n)).argsort().astype(np.uint32)
    orders[:, 3] = batch.pairing
    singly = np.hstack([statistic.values(rows, orders[:, [b]].copy()) for b in range(21)])
    tolerance = np.reshape(statistic.tolerance, (-1, 1))
    assert np.all(np.abs(statistic.values(rows, orders) - singly) <= tolerance / 2)
    assert np.array_equal(statistic.reaches(rows, orders), singly >= statistic.threshold[:, None])


@every_test
@pytest.mark.parametrize("margin", ["normal", "likert", "binary", "one_decimal"])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 1e8), (1e-8, 0), (3, -7), (1e200, 0), (1e-200, 0)]
)
def test_unit_and_origin_do_not_matter(name, margin, scale, offset):
    for x, y in zip(*draw(margin, 3, 24, effect=0.3), strict=True):
        plain = run_test(x, y, name, permutations=199)
        moved = run_test(x * scale + offset, y * scale + offset, name, permutations=199)
        assert moved.pvalue == pytest.approx(plain.pvalue, abs=1e-6, nan_ok=True)
        assert moved.statistic == pytest.approx(plain.statistic, abs=1e-6, nan_ok=True)


@every_test
def test_number_types_do_not_matter(name):
    x, y = (np.rint(v[0] * 10) for v in draw("likert", 1, 30, effect=0.3))
    expected = run_test(x, y, name, permutations=199).pvalue
    for convert in (list, np.int8, np.uint64, lambda v: np.float32(v / 10)):
        assert run_test(convert(x), convert(y), name, permutations=199).pvalue == close(expected)


@every_test
def test_is_undefined_on_constant_input(name):
    for x, y in itertools.permutations([np.full(12, 0.1), np.arange(12)]):
        result = run_test(x, y, name)
        assert math.isnan(result.statistic)
        assert math.isnan(result.pvalue)


@every_test
def test_works_at_its_smallest_n_and_refuses_less(name):
    n = named(name).min_n
    x, y = (v[0] for v in draw("normal", 1, n))
    assert 0 <= run_test(x, y, name).pvalue <= 1
    with pytest.raises(ValueError, match=f"at least {n}"):
        run_test(x[1:], y[1:], name)


@every_test
@every_margin
@pytest.mark.parametrize("n", [5, 25])
def test_decisions_follow_the_pvalue(name, margin, n):
    batch = batch_of(*draw(margin, 150, n, effect=0.4))
    evidence = named(name).examine(batch, {})
    for alpha in (0.05, 0.2, 0.01):
        decided = evidence.rejects(Level.of(alpha, 0), np.ones(batch.size, bool))
        assert np.array_equal(decided, evidence.pvalues() <= alpha)


@every(ResamplingTest)
@pytest.mark.parametrize("margin", ["normal", "likert", "binary"])
@pytest.mark.parametrize("n", [6, 20])
def test_holds_its_size(name, margin, n):
    batch = batch_of(*draw(margin, 5000, n))
    evidence = named(name).examine(batch, {})
    size = evidence.rejects(Level.of(0.05, None), np.ones(batch.size, bool)).mean()
    margin_of_error = 4 * math.sqrt(0.05 * 0.95 / batch.size)
    assert size <= 0.05 + margin_of_error
    if margin == "normal" and n == 20:
        assert size >= 0.035 - margin_of_error


@pytest.mark.parametrize("name", [name for name in catalog().tests if not named(name).quadratic])
@pytest.mark.parametrize("tied", [False, True])
def test_nothing_overflows_at_the_largest_n(name, tied):
    x = np.arange(10**6) // (2 if tied else 1)
    largest = {"taustar": 2 / 3}.get(name, 1)
    assert run_test(x, x, name, permutations=1).statistic == pytest.approx(largest, abs=1e-4)
