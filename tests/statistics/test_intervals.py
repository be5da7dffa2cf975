"""Intervals against R, SciPy and known coverage; and the tests of other nulls that they give."""

import itertools

import numpy as np
import pytest
from scipy import stats

import corrpower
from corrpower import run_test
from corrpower.conformance.samples import MARGINS, batch_of, draw
from corrpower_worker.association.intervals.weighted import by_repeating
from corrpower_worker.catalog import catalog
from tests import naive
from tests.support.specs import spec, study_of

HALF = {"model": "bivariate", "rho": 0.5}
X = [2.1, 3.4, 1.9, 5.6, 4.4, 3.4, 6.1, 2.8, 4.9, 3.4]
Y = [1.2, 2.9, 2.2, 4.1, 2.9, 3.8, 4.6, 1.1, 2.9, 2.5]


@pytest.mark.parametrize(
    ("alternative", "alpha", "expected"),
    [
        ("two_sided", 0.05, (0.3734199082, 0.9539540094)),
        ("greater", 0.05, (0.4711067320, 1.0000000000)),
        ("less", 0.1, (-1.0000000000, 0.9242707612)),
    ],
)
def test_fishers_interval_is_that_of_rs_cor_test(alternative, alpha, expected):
    found = run_test(X, Y, "pearson", interval="fisher", alternative=alternative, alpha=alpha)
    assert (found.interval, found.df) == (pytest.approx(expected, abs=1e-9), 8)


def test_the_distribution_free_interval_is_its_formula():
    x, y = stats.zscore(X), stats.zscore(Y)
    m = {(j, k): np.mean(x**j * y**k) for j in range(5) for k in range(5)}
    r = m[1, 1]
    top = (m[4, 0] + 2 * m[2, 2] + m[0, 4]) * r**2 - 4 * r * (m[3, 1] + m[1, 3]) + 4 * m[2, 2]
    expected = np.tanh(stats.norm.interval(0.95, np.arctanh(r), (top / 4 / 7) ** 0.5 / (1 - r**2)))
    assert run_test(X, Y, "pearson", interval="adf").interval == pytest.approx(expected)


@pytest.mark.parametrize("name", ["pearson", "spearman", "kendall"])
@pytest.mark.parametrize("margin", MARGINS)
def test_weighted_kernels_equal_the_definition_on_written_out_resamples(name, margin):
    batch = batch_of(*draw(margin, 6, 9, effect=0.5))
    counts = np.random.default_rng(1).multinomial(9, [1 / 9] * 9, (3, 16)).transpose(0, 2, 1)
    counts = np.ascontiguousarray(counts, float)

    def by_definition(resamples):
        return list(map(naive.STATISTICS[name], resamples.x.values, resamples.y.values))

    expected = by_repeating(batch, by_definition)(batch.rows, counts)
    found = catalog().typical(name).weighted(batch)(batch.rows, counts)
    assert found == pytest.approx(expected, abs=1e-7, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "margin"),
    [
        *itertools.product(["pearson", "spearman", "kendall"], ["normal", "likert"]),
        ("winsorized", "one_decimal"),
    ],
)
def test_bootstrap_intervals_are_scipys_within_resampling_error(name, margin):
    x, y = (v[0] for v in draw(margin, 1, 30, effect=0.7))
    options = {"paired": True, "vectorized": False, "rng": 1, "confidence_level": 0.9}
    theirs = stats.bootstrap((x, y), naive.STATISTICS[name], n_resamples=4000, **options)
    again = {"n_resamples": 0, "bootstrap_result": theirs, "method": "percentile"}
    percentile = stats.bootstrap((x, y), naive.STATISTICS[name], **again, **options)
    for method, expected in (("bca", theirs), ("percentile", percentile)):
        ours = run_test(x, y, name, interval=method, resamples=20_000, alpha=0.1).interval
        assert ours == pytest.approx(expected.confidence_interval, abs=theirs.standard_error / 5)


def test_bca_is_scipys_on_the_same_resamples():
    x, y = (v[:1] for v in draw("outliers", 1, 25, effect=0.7))
    evidence = catalog().test({"name": "pearson", "interval": "bca"}).examine(batch_of(x, y), {})
    earlier = stats.bootstrap((x[0],), np.mean, n_resamples=9, method="percentile")
    earlier.bootstrap_distribution = evidence.confidence.resamples.sorted[0]
    options = {"paired": True, "vectorized": False, "n_resamples": 0, "bootstrap_result": earlier}
    expected = stats.bootstrap((x[0], y[0]), naive.pearson, **options).confidence_interval
    assert np.ravel(evidence.interval(0.05)) == pytest.approx(expected)


def test_coverage_and_the_populations_coefficients():
    tests = [{"name": name, "interval": "fisher"} for name in ("spearman", "kendall")]
    tests.append({"name": "pearson", "interval": "adf"})
    table = corrpower.run(spec(n=50, replicates=200_000, tests=tests, scenarios=HALF)).to_pandas()
    # Simulated without corrpower.
    assert table.coverage.tolist() == pytest.approx([0.9548, 0.949, 0.9357], abs=0.002)
    exact = [6 / np.pi * np.arcsin(0.25), 1 / 3, 0.5]
    assert table.population_value.tolist() == pytest.approx(exact, abs=2e-4)
    assert table.bias[2] == pytest.approx(-0.5 * 0.75 / 100, abs=0.001)
    assert table.rmse[2] == pytest.approx(0.75 / 7, abs=0.003)


def test_coverage_under_an_elliptical_t():
    """Fisher's variance is too small by 1 + 2 / (df - 4), so it tends to cover 0.89."""
    scenario = {
        "model": "formulas",
        "draw": {"a": "normal", "b": "normal", "w": {"name": "chi_square", "df": 8}},
        "x": "a / sqrt(w / 8)",
        "y": "(0.5 * a + sqrt(0.75) * b) / sqrt(w / 8)",
    }
    tests = {"name": "pearson", "interval": ["fisher", "adf"]}
    rows = corrpower.run(spec(n=200, replicates=40_000, tests=tests, scenarios=scenario)).rows
    assert [row["coverage"] for row in rows] == pytest.approx([0.90, 0.94], abs=0.007)


def test_each_measures_error_is_its_spread_over_seeds():
    tests = {"name": "pearson", "interval": ["fisher", "bca"], "resamples": 200}
    document = spec(n=15, replicates=512, tests=tests, scenarios=HALF | {"outliers": 1})
    runs = [corrpower.run(document, seed=seed, workers=1).rows for seed in range(100)]
    for rows in zip(*runs, strict=True):
        for name in ("bias", "rmse", "coverage", "width"):
            stated = np.mean([row[f"{name}_mcse"] for row in rows])
            assert np.std([row[name] for row in rows], ddof=1) == pytest.approx(stated, rel=0.25)


def test_an_interval_leaves_the_decision_alone_and_an_undefined_one_does_not_cover():
    tests = ["kendall", {"name": "kendall", "interval": "bca"}]
    rare = HALF | {"likert": {"x": [0.9, 0.1]}}
    plain, bca = corrpower.run(spec(n=10, tests=tests, scenarios=rare)).rows
    assert (plain["test"], bca["test"]) == ("kendall", "kendall(interval=bca)")
    assert (plain["rejections"], plain["coverage"]) == (bca["rejections"], None)
    assert bca["undefined_intervals"] > bca["undefined"] > 0
    assert bca["coverage"] <= 1 - bca["undefined_intervals"] / 300


@pytest.mark.parametrize("interval", ["fisher", "adf", "percentile", "bca"])
@pytest.mark.parametrize("margin", ["normal", "likert"])
@pytest.mark.parametrize("alternative", ["two_sided", "greater", "less"])
def test_other_nulls_are_decided_by_the_interval(interval, margin, alternative):
    batch = batch_of(*draw(margin, 300, 20, effect=0.3))
    test = {"name": "pearson", "interval": interval, "resamples": 200}
    against = (
        catalog().test(test | {"against": 0.25, "alternative": alternative}).examine(batch, {})
    )
    low, high = against.interval(0.2)
    assert np.array_equal(against.pvalues() <= 0.2, (low > 0.25) | (high < 0.25))
    within = catalog().test(test | {"within": 0.5}).examine(batch, {})
    low, high = within.interval(0.4)
    assert np.array_equal(within.pvalues() <= 0.2, (low > -0.5) & (high < 0.5))


@pytest.mark.parametrize(
    ("options", "truths"),
    [
        (
            {"against": 0.3},
            [(False, False, -1), (False, False, -1), (True, True, 0), (False, False, 1)],
        ),
        (
            {"against": 0.3, "alternative": "greater"},
            [(True, False, 0), (True, False, 0), (True, True, 0), (False, False, 1)],
        ),
        ({"within": 0.3}, [(True, True, 0), (False, False, 0), (True, True, 0), (True, False, 0)]),
    ],
)
def test_what_is_true_under_another_null(options, truths):
    block = HALF | {"rho": [-0.3, 0, 0.3, 0.5]}
    cells = study_of(spec(n=20, tests={"name": "pearson", **options}, scenarios=block)).cells
    assert [cell.truths[0][:3] for cell in cells] == truths


def test_a_matching_null_puts_each_tests_own_coefficient_on_the_edge():
    tests = [{"name": "pearson", "against": 0.3}, {"name": "spearman", "within": 0.6}, "pearson"]
    document = spec(n=100, replicates=4000, nulls="matched", tests=tests, scenarios=HALF)
    results = corrpower.run(document)
    rhos = [row["rho"] for row in results.rows[::3]]
    assert rhos == pytest.approx([0.5, 0.3, 2 * np.sin(0.6 * np.pi / 6), 0], abs=3e-4)
    found = results.compare()
    assert [validity.status for validity in found.validity] == ["valid", "valid", "valid"]
    assert found.other_questions == ["pearson(against=0.3)", "spearman(within=0.6)"]
    assert results.rows[0]["adjusted_rate"] == pytest.approx(results.rows[0]["rate"], abs=0.04)
    assert "coverage" not in results.rows[0]


def test_the_advice_names_the_shortest_interval_that_holds():
    tests = {"name": "pearson", "interval": ["fisher", "adf", "percentile"], "resamples": 500}
    skewed = HALF | {"distribution": {"name": "lognormal", "skewness": 2}}
    normal, other = (
        corrpower.run(spec(n=150, replicates=4000, tests=tests, scenarios=s)).compare()
        for s in (HALF, skewed)
    )
    assert {own.status for own in normal.intervals} == {"holds"}
    widths = {own.test: own.mean_width for own in normal.intervals}
    assert min(widths, key=widths.get) in normal.advice[0].partition(":")[0]
    assert (other.intervals[0].status, other.standings) == ("fails", [])
    assert "fisher" not in other.advice[0].partition(":")[0]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ({"name": "spearman", "interval": "adf"}, "spearman has these: fisher, percentile, bca"),
        (
            {"name": "dcor", "interval": "bca"},
            "only a test whose statistic is a signed coefficient",
        ),
        ({"name": "pearson", "within": 0.1, "against": 0}, "equivalence has no"),
        ({"name": "pearson", "resamples": 99}, "give an `interval`"),
        ({"name": "pearson_permutation", "against": 0.2}, "permute nothing"),
        ({"name": "combined", "of": ["xi", {"name": "pearson", "against": 0.2}]}, "tests zero"),
        ({"name": "kendall", "interval": "fisher"}, "needs n of at least 5"),
        ({"name": "pearson", "interval": "bca"}, "no correlation exists"),
    ],
)
def test_what_has_no_meaning_is_refused(test, message):
    with pytest.raises(ValueError, match=message):
        study_of(spec(n=4, tests=test, scenarios=HALF | {"distribution": "cauchy"}))
