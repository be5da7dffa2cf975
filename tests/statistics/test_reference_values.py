"""Against R's packages, SciPy, and small cases worked out exactly."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from corrpower import run_test
from corrpower_worker.association.independence.hoeffding_limit import limiting_tail
from corrpower_worker.catalog import catalog

DATA_SETS = json.loads((Path(__file__).parents[1] / "reference/r-values.json").read_text())


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        pytest.param(data, entry, id=f"{data['name']}-{entry['test']}")
        for data in DATA_SETS
        for entry in data["expected"]
    ],
)
def test_against_r(data, expected):
    result = run_test(data["x"], data["y"], expected["test"], seed=1, **expected["options"])
    if expected["statistic"] is None:
        assert math.isnan(result.statistic)
        assert math.isnan(result.pvalue)
        return
    assert abs(result.statistic - expected["statistic"]) <= expected["statistic_tolerance"]
    if "p_value" in expected:
        assert abs(result.pvalue - expected["p_value"]) <= expected["p_tolerance"]


@pytest.mark.parametrize("test", catalog().tests)
def test_a_constant_variable_leaves_a_test_undefined(test):
    for x, y in itertools.permutations([np.full(12, 0.1), np.arange(12.0)]):
        result = run_test(x, y, test, **catalog().tests[test].example)
        assert math.isnan(result.statistic)
        assert math.isnan(result.pvalue)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize(("n", "decimals"), [(7, 9), (60, 9), (60, 0), (2000, 9), (30_000, 2)])
def test_against_scipy(alternative, n, decimals):
    x, y = np.random.default_rng(n).normal(size=(2, n)).round(decimals)
    for test, options, oracle, more in [
        ("pearson", {}, stats.pearsonr, {}),
        ("spearman", {"method": "asymptotic"}, stats.spearmanr, {}),
        ("kendall", {}, stats.kendalltau, {"method": "exact" if n < 50 else "asymptotic"}),
    ]:
        ours = run_test(x, y, test, alternative=alternative, **options)
        theirs = oracle(x, y, alternative=alternative, **more)
        assert (ours.statistic, ours.pvalue) == pytest.approx((theirs.statistic, theirs.pvalue))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.1, 0), (0.1, 1e8)])
def test_tied_permutations_count_whatever_the_rounding(scale, offset):
    x, y = np.array([[1, 1, 2, 4, 4, 6, 7], [3, 1, 2, 2, 6, 5, 6]]) * scale + offset
    assert run_test(x, y, "pearson_permutation", permutations=9999).pvalue == 296 / 5040


def test_small_exact_cases():
    assert run_test([1, 2, 3, 4], [1, 2, 3, 4], "spearman").pvalue == 2 / 24
    assert run_test([1, 2, 3, 4, 5], [3, 5, 1, 2, 4], "kendall").pvalue == 1
    tied = run_test([7, 3, 1, 7, 3, 9], [2, 5, 8, 2, 0, 1], "kendall")
    assert (tied.statistic, tied.pvalue) == pytest.approx((-0.518875, 0.165407), abs=1e-6)


@pytest.mark.parametrize("offset", [10**12, 2**62, -(2**62)])
def test_large_integers(offset):
    x = offset + np.arange(60)
    result = run_test(x, x, "dcor", permutations=199)
    assert result.statistic == pytest.approx(1, abs=1e-12)
    assert result.pvalue == 1 / 200


@pytest.mark.parametrize("n", [3, 10, 1001])
def test_a_perfect_correlation(n):
    x = np.random.default_rng(n).normal(size=n)
    assert run_test(x, x, "pearson").pvalue == 0
    assert run_test(x, x, "pearson", alternative="less").pvalue == 1


def test_hhg_pearson_doubles_the_smaller_pvalue():
    for data in DATA_SETS[:8]:
        hhg, pearson, both = (
            run_test(data["x"], data["y"], test, permutations=99).pvalue
            for test in ("hhg", "pearson", "hhg_pearson")
        )
        assert both == min(1, 2 * min(hhg, pearson))


def test_hoeffdings_limit_against_its_moments_and_a_simulation():
    z = np.linspace(0, 60, 600_001)
    mean, variance = (np.pi**2 / 6) ** 2 / 2, (np.pi**4 / 90) ** 2 / 2
    assert np.trapezoid(limiting_tail(z), z) == pytest.approx(mean, rel=1e-6)
    assert np.trapezoid(2 * z * limiting_tail(z), z) == pytest.approx(variance + mean**2, rel=1e-6)
    weights = 0.5 / np.outer(np.arange(1, 9), np.arange(1, 9)).ravel() ** 2
    draws = np.random.default_rng(1).chisquare(1, (100_000, 64)) @ weights + mean - weights.sum()
    points = np.array([0.8, 1.5, 3, 5])
    assert limiting_tail(points) == pytest.approx((draws[:, None] > points).mean(0), abs=0.005)
    assert np.all(np.diff(limiting_tail(np.linspace(0.5, 500, 999))) < 0)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, np.nan, 3], [1, 2, 3], {}, "x has NaN at position 1"),
        ([1, None, 3], [1, 2, 3], {}, "x has NaN at position 1"),
        ([1, 1, 1], [1, 2, -np.inf], {}, "y has infinity at position 2"),
        ([1, 2, 3], [1, 2], {}, "unequal lengths, 3 and 2"),
        ([1, 2], [1, 2], {}, "at least 3"),
        ([], [], {}, "at least 3"),
        (["a", "b", "c"], [1, 2, 3], {}, "x must be real numbers"),
        ([[1, 2, 3]], [1, 2, 3], {}, "one-dimensional"),
        (np.ma.masked_equal([1, 2, 3], 2), [1, 2, 3], {}, "masked"),
        (pd.Series([1, None, 3], dtype="Int64"), [1, 2, 3], {}, "NaN"),
        ([1, 2, 3], [1, 2, 3], {"alternativ": "less"}, "did you mean 'alternative'"),
        ([1, 2, 3], [1, 2, 3], {"permutations": 0}, "permutations"),
        ([1, 2, 3], [1, 2, 3], {"seed": [1]}, "seed: expected a number"),
    ],
)
def test_bad_input_says_what_is_wrong(x, y, options, message):
    with pytest.raises(ValueError, match=message):
        run_test(x, y, "pearson", **options)
