"""`r`, `items` and `covariates`, against long samples and least squares."""

import numpy as np
import pytest
from scipy import stats

import corrpower
from corrpower_schema.errors import InputError
from corrpower_worker.catalog import catalog
from corrpower_worker.data.batch import Batch, Source
from corrpower_worker.scenarios import bivariate
from tests.support.specs import study_of

CONFOUNDED = {"count": 1, "x": 0.5, "y": 0.5, "reliability": 0.7}
THREE = {"count": 3, "x": 0.6, "y": -0.3, "reliability": 0.8}
SCALE = {"items": 4, "reliability": 0.8, "likert": 5}
PILOT = {"values": [0.1, 0.4, 0.5, 0.9, 1.3, 2.2, 3.8, 7.5, 19.0]}
MARGINS = [
    "normal",
    "t",
    "lognormal",
    "uniform",
    {"name": "gamma", "a": 0.8},
    {"name": "poisson", "mu": 0.7},
    {"name": "fleishman", "skewness": 1, "kurtosis": 3},
    {"name": "fleishman", "skewness": 0.3, "kurtosis": -0.8},
    {"x": "t", "y": PILOT},
    {"values": [1, 1, 1, 2, 2, 3, 5]},
]
OPTIONS = [
    {"likert": {"x": [0.9, 0.1], "y": 7}},
    {"floor": 0.3, "ceiling": {"y": 0.2}, "reliability": 0.7},
    {"floor": 0.4, "likert": 5},
    {"ceiling": 0.4, "likert": 5},
    {"range_restriction": 0.5},
    {"range_restriction": {"variable": "y", "high": 0.7}, "likert": 4},
    {"items": {"x": 7}, "reliability": {"x": 0.8}, "likert": {"x": 5}},
    {"items": 3, "reliability": 0.7, "ceiling": 0.2},
    SCALE,
    SCALE | {"ceiling": 0.2},
    SCALE | {"covariates": THREE},
    {"covariates": 2},
    {"covariates": CONFOUNDED, "reliability": 0.8},
    {"distribution": "lognormal", "covariates": THREE},
    {"distribution": {"x": "t", "y": PILOT}, "covariates": THREE, "reliability": 0.8},
    {"distribution": "lognormal", "floor": 0.2, "covariates": CONFOUNDED},
    {"distribution": "t", "df": 1, "likert": 5},
    *({"distribution": margin} for margin in MARGINS),
    *({"distribution": margin, "reliability": 0.7} for margin in MARGINS),
]


def scenario_of(**options):
    return catalog().scenario({"model": "bivariate", **options})


def spec_of(tests="pearson", n=50, nulls="given", **options):
    scenario = {"model": "bivariate", **options}
    return {"n": n, "tests": tests, "nulls": nulls, "scenarios": [scenario]}


def residual_r(x, y, *covariates):
    design, both = np.column_stack([np.ones(len(x)), *covariates]), np.column_stack([x, y])
    return np.corrcoef((both - design @ np.linalg.lstsq(design, both)[0]).T)[0, 1]


@pytest.mark.parametrize(("number", "options"), list(enumerate(OPTIONS)))
def test_a_long_sample_has_the_r_that_was_asked_for(number, options):
    r = (0.35, -0.178)[number % 2]
    scenario = scenario_of(r=r, **options)
    found = [residual_r(*part) for part in scenario.variables(1, 2**15, 0, 24).swapaxes(0, 1)]
    assert np.mean(found) == pytest.approx(r, abs=0.002 + 3 * stats.sem(found))
    assert scenario.population().r == r


def test_rho_follows_the_formulas_that_exist():
    assert scenario_of(r=0.3, reliability=0.6).factors()["rho"] == 0.5
    split = scenario_of(r=0.3, likert=2).factors()
    assert (split["r"], split["rho"]) == (0.3, pytest.approx(np.sin(0.15 * np.pi), abs=1e-4))
    assert scenario_of(r=0.3).identity() == scenario_of(rho=0.3).identity()


def test_a_stored_scenario_needs_no_search(monkeypatch):
    scenario = scenario_of(r=0.31, likert=3)
    entry, data = scenario.entry(), scenario.variables(1, 20, 0, 5)
    monkeypatch.delattr(bivariate, "_rho_beneath")
    assert np.array_equal(catalog().scenario(entry).variables(1, 20, 0, 5), data)


def test_matching_nulls_and_edges_are_stated_in_r_too():
    tests = ["pearson", {"name": "pearson", "against": 0.2}]
    cells = study_of(spec_of(tests, nulls="matched", r=0.4, likert=5)).cells
    found = [(c.scenario.r, c.population_r, [t.on_edge for t in c.truths]) for c in cells]
    assert found == [(0.4, 0.4, [False, False]), (0, 0, [True, False]), (0.2, 0.2, [False, True])]
    assert [t.null_key for t in cells[0].truths] == [
        cells[1].truths[0].null_key,
        cells[2].truths[1].null_key,
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rho": 0.5, "reliability": 0.8, "items": 5}, (pytest.approx(0.4), 0)),
        ({"r": 0.3, "covariates": 2}, (0.3, 2)),
        ({"rho": 0, "covariates": CONFOUNDED}, (pytest.approx(0.075 / 0.825), 1)),
        ({"r": 0.3, "dependence": "removed"}, (0, 0)),
        ({"r": 0.3, "outliers": 1}, None),
        ({"r": 0.3, "floor": 0.1}, None),
        ({"r": 0.3, "distribution": {"y": "t"}}, None),
    ],
)
def test_normal_theory(options, expected):
    assert scenario_of(**options).normal_theory() == expected


def test_a_sum_score_is_that_of_items_cut_one_by_one():
    random = np.random.default_rng(1)
    own = 0.8 / (4 - 3 * 0.8)
    true, errors = random.normal(size=200_000), random.normal(size=(4, 200_000))
    items = own**0.5 * true + (1 - own) ** 0.5 * errors
    expected = (1 + np.digitize(items, stats.norm.ppf([0.2, 0.4, 0.6, 0.8]))).sum(0)
    found = scenario_of(rho=0.3, **SCALE).replicates(1, 1000, 0, 200)[1].ravel().astype(int)
    assert np.bincount(found) / 2e5 == pytest.approx(np.bincount(expected) / 2e5, abs=0.004)


def test_covariates_are_independent_and_related_as_stated():
    x, y, *covariates = scenario_of(rho=0.2, covariates=THREE).variables(1, 400_000, 0, 1)[:, 0]
    assert np.cov(covariates) == pytest.approx(np.eye(3), abs=0.01)
    with_sum = np.corrcoef([sum(covariates), x, y])[0, 1:]
    assert with_sum == pytest.approx(np.array([0.6, -0.3]) * 0.8**0.5, abs=0.006)


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("pearson", lambda v: v),
        ("spearman", stats.rankdata),
        ("rankit", lambda v: stats.norm.ppf((stats.rankdata(v) - 0.5) / len(v))),
    ],
)
def test_partial_correlations_are_those_of_least_squares(name, scores):
    x, y, *covariates = data = scenario_of(rho=0.4, covariates=THREE, likert={"x": 4}).variables(
        1, 20, 0, 9
    )
    batch = Batch(x, y, np.arange(9), Source(0, "test"), covariates)
    evidence = catalog().test({"name": name, "interval": "fisher"}).examine(batch, {})
    r = np.array([residual_r(*map(scores, one)) for one in data.swapaxes(0, 1)])
    assert evidence.statistics == pytest.approx(r, abs=1e-12)
    assert evidence.pvalues() == pytest.approx(
        2 * stats.t.sf(abs(r) * (15 / (1 - r * r)) ** 0.5, 15)
    )
    sd = ((1 + (name == "spearman") * r * r / 2) / 14) ** 0.5
    assert evidence.interval(0.05)[0] == pytest.approx(
        np.tanh(np.arctanh(r) - 1.959964 * sd), abs=1e-6
    )


def test_a_null_stays_one_when_it_is_written_as_a_block():
    null = scenario_of(r=0.3, covariates=CONFOUNDED).matching_null("independence")
    assert (null.r, catalog().scenario(null.block()).independent) == (0.0909, True)


def test_what_an_unreliable_covariate_leaves_is_type_i_error():
    spec = spec_of(n=200, rho=0, covariates=[CONFOUNDED, CONFOUNDED | {"reliability": 1}])
    left, controlled = corrpower.run(spec | {"replicates": 40_000}).rows
    assert (left["kind"], left["rate"]) == ("type_i_error", pytest.approx(0.248, abs=0.007))
    assert left["population_r"] == pytest.approx(0.0909, abs=1e-4)
    assert (controlled["population_r"], controlled["rate"]) == (0, pytest.approx(0.05, abs=0.004))
    cells = study_of(spec | {"n": 8, "tests": ["pearson", "spearman"]}).cells
    assert [[t.exact for t in cell.truths] for cell in cells] == [[False, False], [True, False]]


def test_fishers_interval_covers_the_partial_coefficient():
    tests = [{"name": name, "interval": "fisher"} for name in ("pearson", "spearman", "rankit")]
    spec = spec_of(tests, n=60, r=0.4, covariates=THREE) | {"replicates": 5000}
    for row in corrpower.run(spec).rows:
        assert row["coverage"] == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give the correlation"),
        ({"r": 0.3, "rho": 0.3}, "not both"),
        (
            {"r": [0.1, -0.5], "distribution": {"name": "lognorm", "s": 1}},
            r"r\[1\].*-0.367 and 0.999",
        ),
        ({"r": 0.3, "distribution": "cauchy"}, "no finite variance"),
        ({"r": 0.3, "items": 3, "reliability": {"x": 0.8}}, "`reliability` of the sum of Y"),
        ({"r": 0.3, **SCALE, "distribution": PILOT}, "already a score"),
        ({"r": 0.3, "covariates": 2, "tests": "kendall"}, "kendall cannot control"),
        ({"r": 0.3, "covariates": 2, "tests": {"name": "pearson", "interval": "bca"}}, "fisher"),
        ({"r": 0.3, "covariates": 2, "n": 5}, "at least 6"),
        ({"r": 0.3, "covariates": 2, "range_restriction": 0.5}, "one or the other"),
        ({"r": 0.3, "covariates": 2, "dependence": "removed"}, "the null is `rho: 0`"),
    ],
)
def test_what_cannot_be_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        study_of(spec_of(**options))
