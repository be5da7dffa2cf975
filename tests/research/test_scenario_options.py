"""Each option against a value that is known from theory."""

import math

import numpy as np
import pytest
from scipy import stats

import corrpower
from corrpower_worker.catalog import catalog
from tests.support.specs import spec, study_of

HALF = {"model": "bivariate", "rho": 0.5}
TOP_HALF_SD = math.sqrt(1 - 2 / math.pi)
LOG_VARIANCE = math.log(2)


def sample(entry, n=200):
    scenario = catalog().scenario(entry)
    assert catalog().scenario(scenario.entry()) == scenario
    return scenario.population(), *(v.ravel() for v in scenario.replicates(1, n, 0, 400_000 // n))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"likert": 5}, 0.452),
        ({"likert": 2}, 1 / 3),
        ({"likert": {"x": [0.2, 0.8]}}, 0.5 * stats.norm.pdf(stats.norm.ppf(0.2)) / 0.4),
        ({"reliability": 0.8}, 0.4),
        ({"reliability": {"y": 0.64}}, 0.4),
        ({"reliability": 0.8, "likert": 2}, 2 / math.pi * math.asin(0.4)),
        ({"floor": {"x": 0.5}}, 0.25 / math.sqrt(0.5 - 0.5 / math.pi)),
        ({"ceiling": {"y": 0.5}}, 0.25 / math.sqrt(0.5 - 0.5 / math.pi)),
        ({"range_restriction": 0.5}, 0.5 * TOP_HALF_SD / math.sqrt(0.75 + 0.25 * TOP_HALF_SD**2)),
        ({"distribution": "uniform"}, 6 / math.pi * math.asin(0.25)),
        ({"distribution": {"y": "uniform"}}, 0.5 * math.sqrt(3 / math.pi)),
        ({"distribution": {"name": "bernoulli", "p": 0.5}}, 1 / 3),
        ({"distribution": {"name": "lognorm", "s": LOG_VARIANCE**0.5}}, math.sqrt(2) - 1),
        ({"dependence": "removed", "outliers": {"count": 20, "place": "both"}}, 0),
    ],
)
def test_the_achieved_correlation(options, expected):
    population, x, y = sample(HALF | options)
    assert population.r == pytest.approx(expected, abs=0.001)
    assert np.corrcoef(x, y)[0, 1] == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("option", ["likert", "reliability", "floor", "ceiling"])
def test_a_setting_for_neither_variable_is_no_setting(option):
    assert catalog().scenario(HALF | {option: {"x": None, "y": "none"}}) == catalog().scenario(HALF)


def test_shares_are_those_of_the_population():
    _, x, y = sample(
        HALF | {"likert": {"x": [0.1, 0.2, 0.7]}, "floor": {"y": 0.3}, "distribution": "t"}
    )
    assert np.bincount(x.astype(int))[1:] / len(x) == pytest.approx([0.1, 0.2, 0.7], abs=0.004)
    assert np.mean(y == y.min()) == pytest.approx(0.3, abs=0.004)


@pytest.mark.parametrize(
    ("written", "frozen"),
    [
        ("Exponential", stats.expon),
        ({"name": "gamma", "a": 0.5, "scale": 3}, stats.gamma(0.5, scale=3)),
        ({"name": "skewnorm", "a": 4}, stats.skewnorm(4)),
        ("cauchy", stats.cauchy),
    ],
)
def test_any_scipy_margin(written, frozen):
    population, x, _ = sample(HALF | {"distribution": written})
    assert stats.kstest(x, frozen.cdf).pvalue > 1e-3
    assert (population.r is None) == (written == "cauchy")


@pytest.mark.parametrize(
    ("outliers", "observed"),
    [
        ({"share": 0.1, "size": 4}, 0.5 / math.sqrt(1 + 0.09 * 16)),
        ({"count": 20, "size": 4, "place": "opposite"}, (0.5 - 1.44) / 2.44),
    ],
)
def test_outliers_move_the_data_but_not_the_target(outliers, observed):
    population, x, y = sample(HALF | {"outliers": outliers})
    assert population.r == 0.5
    assert np.corrcoef(x, y)[0, 1] == pytest.approx(observed, abs=0.008)


def test_options_are_factors_with_readable_levels():
    block = HALF | {"likert": ["none", 5, {"x": [0.2, 0.8]}], "outliers": [0.05]}
    table = corrpower.run(spec(n=20, tests="pearson", scenarios=block)).to_pandas()
    assert table.likert.tolist() == [None, 5, "x=0.2/0.8"]
    assert set(table.outliers) == {"share=0.05"}


@pytest.mark.parametrize("margin", ["normal", {"name": "uniform", "loc": -2, "scale": 4}])
@pytest.mark.parametrize("error", ["normal", "heteroscedastic"])
def test_a_formulas_strength_is_calibrated(margin, error):
    entry = {"model": "signal_noise", "relationship": "X^3 - x", "strength": 0.3, "error": error}
    population, x, y = sample(entry | {"x_distribution": margin})
    assert 1 - np.var(y - (x**3 - x)) / np.var(y) == pytest.approx(0.3, abs=0.012)
    if margin == "normal":
        assert population.r == pytest.approx(2 / math.sqrt(10 / 0.3), abs=0.001)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("__import__('os').getcwd() + x", "not allowed"),
        ("x.real", "not allowed"),
        ("[x][0]", "not allowed"),
        ("(lambda: x)()", "not allowed"),
        ("sine(x)", "did you mean 'sin'"),
        ("max(x)", "takes 2 arguments"),
        ("x + y", "unknown name 'y'"),
        ("2x", "cannot read the formula"),
        ("x" + "+x" * 200, "at most 200"),
        ("x * 9**9**9", "not a finite number"),
        ("log(x)", "not a finite number"),
        ("1/x", "no finite variance"),
        ("exp(x**2)", "no finite variance"),
        ("x - x", "constant"),
    ],
)
def test_a_formula_is_arithmetic_or_refused(formula, message):
    block = {"model": "signal_noise", "relationship": formula, "strength": "low"}
    with pytest.raises(ValueError, match=rf"scenarios\[0\].relationship: .*{message}"):
        study_of(spec(scenarios=block))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"likert": [0.2, 0.8]}, "write proportions as"),
        ({"likert": {"x": [0.2, 0.7]}}, "sum to 0.9"),
        ({"floor": 0.6, "ceiling": 0.6}, "X would be constant"),
        ({"outliers": 8}, "needs n of at least 9"),
        ({"outliers": {"size": 3}}, "either `count` or `share`"),
        ({"distribution": "cauchy", "reliability": 0.8}, "X has none"),
        ({"distribution": "gama"}, "did you mean 'gamma'"),
        ({"distribution": "gamma"}, "gamma needs a"),
        ({"distribution": {"name": "gamma", "a": -1}}, "out of range"),
        ({"distribution": {"name": "zipf", "a": 1.01}}, "spreads over more than"),
        ({"reliability": np.linspace(0.1, 0.9, 1001)}, "limit of 1,000"),
    ],
)
def test_impossible_options_are_refused_at_submission(options, message):
    with pytest.raises(ValueError, match=message):
        study_of(spec(scenarios=HALF | options))


def test_pilot_margins_keep_their_ties_and_gain_none_and_rho_is_the_users(tmp_path):
    item, time = (
        [1, 1, 1, 2, 2, 4, 4, 4, 4, 5],
        [0.3, 0.41, 0.41, 0.5, 0.62, 0.7, 0.95, 1.2, 1.7, 3.1],
    )
    (tmp_path / "p.csv").write_text("item,time\n" + "\n".join(map("{},{}".format, item, time)))
    margins = {
        v: {"file": tmp_path / "p.csv", "column": c} for v, c in (("x", "item"), ("y", "time"))
    }
    study = study_of(spec(scenarios=HALF | {"rho": 0, "distribution": margins}))
    assert "p.csv" not in study.spec.model_dump_json()
    population, x, y = sample(study.cells[0].scenario.entry())
    assert np.bincount(x.astype(int)) / len(x) == pytest.approx(np.bincount(item) / 10, abs=0.004)
    assert len(np.unique(y)) == len(y)
    assert 0.3 <= y.min() < y.max() <= 3.1
    assert np.median(y) == pytest.approx(np.median(time), abs=0.005)
    assert population.independent
    assert abs(np.corrcoef(x, y)[0, 1]) < 0.006


UNEVEN = {"relationship": "mean_independence", "error": "heteroscedastic"}


@pytest.mark.parametrize(
    ("entry", "independent"),
    [
        ({"relationship": "inverted_u", "likert": 2}, True),
        ({"relationship": "missed_moderator", "likert": {"x": 2}}, True),
        (UNEVEN | {"likert": {"y": 2}}, True),
        ({"relationship": "inverted_u", "likert": 3}, False),
        ({"relationship": "inverted_u", "likert": {"y": 2}}, False),
        (UNEVEN | {"x_distribution": {"name": "t", "df": 3}}, False),
    ],
)
def test_what_is_left_of_a_symmetric_dependence(entry, independent):
    population = (
        catalog().scenario({"model": "signal_noise", "strength": "low", **entry}).population()
    )
    assert (population.independent, population.r) == (independent, 0)


def test_scenarios_that_would_look_alike_are_refused():
    margins = [{"values": [1, 2, 3, 4, top]} for top in (5, 6)]
    with pytest.raises(ValueError, match="would look the same"):
        study_of(spec(scenarios=HALF | {"distribution": margins}))
