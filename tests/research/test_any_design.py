"""The `formulas` model, its examples and Fleishman's margin, against theory."""

import math
from pathlib import Path

import jsonschema_rs
import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy import integrate, stats

import corrpower
from corrpower_schema.spec.json_schema import spec_schema
from corrpower_worker.catalog import catalog
from corrpower_worker.scenarios.fleishman import fleishman_cubic
from tests.support.specs import counts, spec, study_of

DESIGNS = Path(__file__).parents[2] / "examples/designs"
DRAWS = {"a": "normal", "b": "normal", "u": "uniform"}


def block(x, y, **more):
    return {"model": "formulas", "draw": DRAWS, "x": x, "y": y} | more


def example(name):
    assert jsonschema_rs.is_valid(spec_schema(catalog()), YAML(typ="safe").load(DESIGNS / name))
    return list(study_of(DESIGNS / name).scenarios.values())


def pooled(scenario):
    return [values.ravel() for values in scenario.replicates(1, 1000, 0, 300)]


def test_shapes_are_dependent_with_the_correlation_of_theory():
    found = [scenario.population() for scenario in example("shapes.yaml")]
    line, parabola, _, sine, _, root, circle, step = found[:8]
    assert not any(population.independent for population in found)
    assert line.r == pytest.approx((1 + 12 * 0.09) ** -0.5, abs=0.001)
    assert sine.r == pytest.approx(-1 / (4 * math.pi) / math.sqrt(0.86 / 12), abs=0.001)
    assert step.r == pytest.approx(1 / 8 / math.sqrt(2.5 / 12), abs=0.001)
    assert (parabola.r, circle.r, found[-1].r) == (0, 0, 0)
    assert [p.direction for p in (line, root, step, parabola, sine, circle)] == [1, 1, 1, 0, 0, 0]


def test_unequal_spread_changes_the_variance_of_r_as_theory_says():
    even, *uneven = example("unequal-spread.yaml")
    assert even.population().independent
    assert not even.population().measured
    for scenario, power in zip(uneven, (2, -2), strict=True):
        assert (scenario.population().independent, scenario.population().r) == (False, 0)
        top, bottom = (
            integrate.quad(lambda z, k=k, p=power: z**k * (z + 1) ** p * stats.norm.pdf(z), 0, 9)[0]
            for k in (2, 0)
        )
        x, y = pooled(scenario)
        assert np.mean(x * x * y * y) / y.var() == pytest.approx(top / bottom, rel=0.03)


def test_the_elliptical_t_is_uncorrelated_but_dependent_at_rho_0():
    null, other = example("elliptical-t.yaml")
    assert (null.population().independent, null.population().r) == (False, 0)
    assert other.population().r == pytest.approx(0.5, abs=0.001)
    x, y = pooled(null)
    assert stats.kstest((x * x + y * y) / 2, stats.f(2, 8).cdf).pvalue > 0.001


def test_the_contaminated_normal_is_the_mixture():
    scenario = example("contaminated-normal.yaml")[1]
    assert scenario.population().r == pytest.approx(0.3, abs=0.001)
    fit = stats.kstest(
        pooled(scenario)[1], lambda v: 0.9 * stats.norm.cdf(v) + 0.1 * stats.norm.cdf(v / 3)
    )
    assert fit.pvalue > 0.001


def test_the_clayton_copula_has_its_tau_and_its_corner():
    for scenario, theta in zip(example("clayton.yaml"), (0.5, 2), strict=True):
        x, y = pooled(scenario)
        assert stats.kendalltau(x, y).statistic == pytest.approx(theta / (theta + 2), abs=0.004)
        corner = np.mean(np.maximum(x, y) < stats.norm.ppf(0.1))
        assert corner == pytest.approx((2 * 0.1**-theta - 1) ** (-1 / theta), abs=0.002)


def test_parameters_are_columns_and_truth_is_found_at_each_value():
    crossed = block("a", "slope * x + size * b", parameters={"slope": [0, -1], "size": [1, 2]})
    results = corrpower.run(spec(n=20, tests="pearson", scenarios=crossed), progress=False)
    assert [(row["slope"], row["size"], row["kind"]) for row in results.rows] == [
        *((0, 1, "type_i_error"), (0, 2, "type_i_error"), (-1, 1, "power"), (-1, 2, "power"))
    ]
    assert results.rows[3]["population_r"] == pytest.approx(-(5**-0.5), abs=0.001)
    page = results.report()
    assert "The parameter slope was 0 or -1." in page
    assert "decided numerically" in page
    with corrpower.connect() as lab:
        lab.wait(lab.extend(results.id, {"replicates": 500}).id)
        extended = counts(lab.results(results.id))
    reordered = crossed | {"draw": dict(reversed(DRAWS.items()))}
    whole = spec(name="whole", n=20, tests="pearson", scenarios=reordered, replicates=500)
    assert extended == counts(corrpower.run(whole, workers=1, progress=False))


def test_the_options_apply():
    options = {"reliability": 0.5, "outliers": 1}
    scenario = catalog().scenario(block("a", "x + b", **options))
    assert scenario.population().r == pytest.approx(0.5**1.5, abs=0.001)


@pytest.mark.parametrize(
    ("y", "finite"),
    [
        *((y, False) for y in ("a / b", "tan(pi * u)", "a / sqrt(u)", "a + t2", "t3 * t3 + a")),
        *((y, False) for y in ("a / sqrt(abs(b))", "a + (u < 0.01) * t2")),
        *((y, True) for y in ("a + t3", "exp(2 * a)", "tanh(t2) + a", "a / u**0.25", "a > 3")),
        ("a * (1 + 99 * (u < 0.001))", True),
    ],
)
def test_only_finite_variances_give_a_correlation(y, finite):
    draws = DRAWS | {f"t{df}": {"name": "t", "df": df} for df in (2, 3)}
    scenario = catalog().scenario(block("a", y, draw=draws))
    assert scenario.finite_variances == (True, finite)
    assert finite or scenario.population().r is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("noise * b", "nois * b", r"line 11, .*y: unknown name 'nois'; did you mean 'noise'"),
        ("noise * b", "noise * e", r"line 11, .*e is not drawn"),
        ("x: a", "x: log(a)", r"line 10, .*not a finite number at a = -"),
        ("x: a", "x: noise", r"line 10, .*uses no draw"),
        ("x: a", "x: y", r"line 10, .*unknown name 'y'"),
        ("noise", "rate", r"line 6, .*a column rate of their own"),
        ("noise", "likert", r"line 6, .*a column likert of their own"),
        ("noise", "lambda", r"line 6, .*a meaning of its own"),
        ("- 2", "- two", r"line 9, scenarios\[0\].parameters.noise\[1\]: expected a number"),
        ("b: normal", "b: norml", r"line 5, .*draw.b: unknown distribution"),
        ("b: normal", "b: {name: fleishman, skewness: 2, kurtosis: 3}", r"line 5, .*about 5\.[12]"),
        ("b: normal", "b: {name: fleishman, skewness: 9, kurtosis: 99}", "no skewness beyond"),
    ],
)
def test_a_mistake_is_named_at_its_line(tmp_path, old, new, message):
    text = (
        "n: 20\ntests: pearson\nscenarios:\n- model: formulas\n  draw: {a: normal, b: normal}\n"
        "  parameters:\n    noise:\n    - 1\n    - 2\n  x: a\n  y: x + noise * b\n"
    )
    (path := tmp_path / "study.yaml").write_text(text.replace(old, new))
    with pytest.raises(corrpower.InputError, match=message):
        study_of(path)


@pytest.mark.parametrize("moments", [(0, 0), (2, 7), (-3, 21), (0, -1), (1.75, 3.75), (0, 40)])
def test_fleishmans_coefficients_solve_his_equations(moments):
    b, c, d = fleishman_cubic(*moments)
    kurtosis = b * d + c * c * (1 + b * b + 28 * b * d)
    kurtosis += d * d * (12 + 48 * b * d + 141 * c * c + 225 * d * d)
    assert b * b + 6 * b * d + 2 * c * c + 15 * d * d == pytest.approx(1)
    skewness = 2 * c * (b * b + 24 * b * d + 105 * d * d + 2)
    assert (skewness, 24 * kurtosis) == pytest.approx(moments, abs=1e-6)


@pytest.mark.parametrize(("moments", "direction"), [((2, 7), -1), ((2, 5.2), 0)])
def test_a_cubic_that_turns_back_takes_the_direction_away(moments, direction):
    margin = {"name": "fleishman", "skewness": moments[0], "kurtosis": moments[1]}
    found = catalog().scenario({"model": "bivariate", "rho": -0.9, "distribution": margin})
    b, c, d = fleishman_cubic(*moments)
    r = -0.9 * (b + 3 * d) ** 2 + 2 * 0.9**2 * c * c - 6 * 0.9**3 * d * d
    assert found.population().r == pytest.approx(r, abs=0.001)
    assert found.population().direction == direction
