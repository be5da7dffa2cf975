"""What xi, the studentized test and combinations do beyond their definitions."""

import itertools
from functools import partial

import numpy as np
import pytest
from scipy import stats

import corrpower
from corrpower import run_test
from corrpower.conformance.samples import batch_of, draw
from corrpower.plugin import PlainPermutationTest
from corrpower_schema.spec.declarations import Level
from corrpower_worker.association.combinations.smallest_p import SmallestPEvidence
from corrpower_worker.catalog import catalog
from tests import naive
from tests.support.specs import NULL, spec


def test_xi_ignores_the_order_of_the_input():
    x, y = np.repeat([0, 1], 500), np.sort(np.random.default_rng(1).normal(size=(2, 500))).ravel()
    values = [run_test(x, y, "xi", seed=seed).statistic for seed in range(200)]
    assert abs(np.mean(values)) < 0.006
    assert np.std(values) == pytest.approx((0.4 / 1000) ** 0.5, rel=0.2)
    assert run_test(x[::-1], y[::-1], "xi").statistic == values[0]


@pytest.mark.parametrize(("n", "rare"), [(50, 2), (10_000, 1), (200_000, 3)])
def test_xi_of_a_rare_value_has_the_variance_of_any_binary_y(n, rare):
    x = np.arange(n)
    y = np.isin(x, np.arange(1, 2 * rare, 2))
    for coded in (y, ~y):  # Chatterjee's limit has the variance 1 for two values
        result = run_test(x, coded, "xi")
        assert result.pvalue == pytest.approx(stats.norm.sf(result.statistic * n**0.5))


def test_xi_with_ties_in_y_against_scipy():
    x, y = (v[0] for v in draw("normal", 1, 80, effect=0.4))
    ours, theirs = run_test(x, y.round(), "xi"), stats.chatterjeexi(x, y.round())
    assert (ours.statistic, ours.pvalue) == pytest.approx(tuple(theirs))


def test_only_the_studentized_test_holds_its_size_for_zero_correlation():
    uneven = {
        "model": "signal_noise",
        "relationship": "mean_independence",
        "error": "heteroscedastic",
    }
    study = spec(
        n=100, replicates=10_000, tests=["pearson", "pearson_studentized"], scenarios=uneven
    )
    pearson, studentized = corrpower.run(study | {"hypothesis": "zero_correlation"}).rows
    assert pearson["kind"] == "type_i_error"
    assert (pearson["rate"], studentized["rate"]) == pytest.approx((0.25, 0.05), abs=0.02)
    assert corrpower.run(study).rows[0]["kind"] == "power"


def test_zero_correlation_refuses_what_does_not_test_it():
    with pytest.raises(ValueError, match="dcor tests independence"):
        corrpower.run(spec(hypothesis="zero_correlation"))
    wave = {"model": "signal_noise", "relationship": "x**3 - 3*x", "strength": 0.5}
    with pytest.raises(ValueError, match="their ranks are not, so kendall"):
        corrpower.run(spec(hypothesis="zero_correlation", tests="kendall", scenarios=wave))


def test_hhg_pearson_is_a_case_of_combined():
    rows = corrpower.run(
        spec(tests=["hhg_pearson", {"name": "combined", "of": ["hhg", "pearson"]}])
    ).rows
    assert [row["rejections"] for row in rows[::2]] == [row["rejections"] for row in rows[1::2]]


@pytest.mark.parametrize("margin", ["normal", "likert"])
def test_the_smallest_p_against_an_enumeration(margin):
    x, y = (v[0] for v in draw(margin, 5, 6, effect=0.7))
    permuted = np.array(list(itertools.permutations(y)))
    values = np.abs([[f(x, p) for p in permuted] for f in (naive.dcor, naive.pearson)]).round(10)
    smallest = stats.rankdata(-values, "max", axis=1).min(axis=0) / 720
    result = run_test(x, y, "combined", of=["dcor", "pearson"], method="min_p")
    assert (result.statistic, result.pvalue) == (smallest[0], np.mean(smallest <= smallest[0]))


@pytest.mark.parametrize("margin", ["normal", "likert"])
@pytest.mark.parametrize("n", [5, 20])
@pytest.mark.parametrize("parts", [["mi_kde", "pearson"], ["taustar", "dcor", "spearman"]])
def test_the_smallest_p_stops_early_with_the_decisions_of_its_pvalues(parts, n, margin):
    test = catalog().test({"name": "combined", "of": parts, "method": "min_p", "permutations": 199})
    batch = batch_of(*draw(margin, 200, n, effect=0.5))
    quick, full = test.examine(batch, {}), test.examine(batch, {})
    rejected = quick.rejects(Level.of(0.1, 1e-6), quick.defined())
    assert rejected.any()
    assert np.array_equal(rejected, full.pvalues() <= 0.1)


@pytest.mark.parametrize("alternative", ["two_sided", "less"])
@pytest.mark.parametrize("margin", ["normal", "likert"])
def test_the_smallest_p_of_rank_tests_is_that_of_scipys_pvalues(margin, alternative):
    x, y = (values[0] for values in draw(margin, 1, 6, effect=-0.5))
    side = {"alternative": alternative.replace("_", "-")}
    pvalues = [
        [test(x, p, **side).pvalue for p in itertools.permutations(y)]
        for test in (stats.spearmanr, partial(stats.kendalltau, method="asymptotic"))
    ]
    smallest = stats.rankdata(np.round(pvalues, 10), "max", axis=1).min(axis=0) / 720
    parts = [{"name": name, "alternative": alternative} for name in ("spearman", "kendall")]
    result = run_test(x, y, "combined", of=parts, method="min_p")
    assert (result.statistic, result.pvalue) == (smallest[0], np.mean(smallest <= smallest[0]))


def test_the_smallest_p_counts_a_permutation_without_a_value_as_extreme():
    class Patchy(PlainPermutationTest):
        name = "patchy"

        def measure(self, x, y):
            return np.nan if y[:2].sum() > 2 else x @ y

    x, y = np.arange(6.0), np.array([1, 0, 2, 4, 3, 5.0])
    permuted = stats.zscore(np.array(list(itertools.permutations(y))), axis=1)
    values = [[f(x, p) for p in permuted] for f in (Patchy().measure, naive.dcor)]
    smallest = stats.rankdata(-np.nan_to_num(values, nan=99).round(10), "max", axis=1).min(axis=0)
    found = SmallestPEvidence([Patchy(), catalog().test("dcor")], batch_of(x[None], y[None]), 720)
    assert np.isnan(values).any()
    assert found.pvalues() == np.mean(smallest <= smallest[0])


def test_the_smallest_p_of_rank_tests_sees_only_ranks():
    x, y = np.arange(12.0), np.array([1, 0, 3, 2, 7, 5, 4, 6, 11, 8, 9, 10.0])
    options = {"of": ["spearman", "kendall"], "method": "min_p"}
    assert run_test(x + 2**52, y, "combined", **options) == run_test(x, y, "combined", **options)


def test_the_smallest_p_holds_its_size_and_beats_bonferroni():
    tests = [
        {"name": "combined", "of": ["dcor", "kendall"], "method": m}
        for m in ("min_p", "bonferroni")
    ]
    scenarios = [{**NULL, "rho": [0, 0.5]}]
    rates = [
        r["rate"]
        for r in corrpower.run(spec(n=20, replicates=2500, tests=tests, scenarios=scenarios)).rows
    ]
    assert rates[0] == pytest.approx(0.05, abs=0.015)
    assert rates[2] > rates[3] + 0.03


def test_an_undefined_part_does_not_silence_the_others():
    x, y = np.arange(20) < 2, (np.arange(20) < 2) * 9 + np.arange(20) % 3
    for order in itertools.permutations(["winsorized", "pearson"]):
        assert run_test(x, y, "combined", of=order).pvalue == 2 * run_test(x, y, "pearson").pvalue


@pytest.mark.parametrize("test", ["pearson", "winsorized"])
def test_a_pvalue_of_exactly_alpha_rejects_however_it_is_rounded(test):
    units = np.random.default_rng(0).uniform(1, 9, (2, 200, 1))
    x, y = units * np.array([[[1, 2, 3, 4]], [[1, 2, 4, 3]]])  # on 2 df, p = 1 - r = 0.2
    evidence = catalog().test(test).examine(batch_of(x, y), {})
    assert (evidence.pvalues() > 0.2).any()
    assert evidence.rejects(Level.of(0.2, None), evidence.defined()).all()
