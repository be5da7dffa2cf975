"""Formulas, margins and plug-ins at their edges give the right counts, or are refused."""

import math
import sys

import numpy as np
import pytest
from scipy import stats

import corrpower
from corrpower.conformance.samples import batch_of, draw, named
from corrpower_worker.catalog import catalog
from tests.support.specs import NULL, spec, study_of

BUILT_IN = [name for name, kind in catalog().tests.items() if kind not in catalog().code]


def signal(relationship, x="normal", **noise):
    return {"model": "signal_noise", "relationship": relationship, "x_distribution": x, **noise}


def t(df):
    return {"name": "t", "df": df}


def cut_off_moment(df, power):
    """Of Student's t as it is drawn, which ends at the quantile of a normal 6.5."""
    end = stats.t.isf(stats.norm.sf(6.5), df)
    within = stats.t(df).expect(lambda x: x**power, lb=0, ub=end)
    return 2 * (within + end**power * stats.norm.sf(6.5))


@pytest.mark.parametrize("formula", ["0.5*x + 3*e", "x + E", "abs(x)**e", "e**x + e", "e**(x + e)"])
def test_e_is_not_taken_for_the_error(formula):
    with pytest.raises(ValueError, match=r"scenarios\[0\].relationship: e may only be the base"):
        study_of(spec(scenarios=signal(formula, noise_sd=1)))
    assert catalog().scenario(signal(formula, noise_sd=1)).replicates(1, 5, 0, 1)[1].std() > 0


@pytest.mark.parametrize(
    ("relationship", "x", "variance"),
    [
        ("e^x", "normal", math.e**2 - math.e),
        ("exp(2*x)", "normal", math.exp(8) - math.exp(4)),
        ("exp(-4*x)", "normal", math.exp(32) - math.exp(16)),
        ("inverted_u", t(5), cut_off_moment(5, 4) - cut_off_moment(5, 2) ** 2),
        ("linear", t(2.5), 4 * cut_off_moment(2.5, 2)),
        ("x**3", "lognormal", math.exp(18 * 0.5706**2) - math.exp(9 * 0.5706**2)),
        ("x > 0", "cauchy", 0.25),
    ],
)
def test_a_heavy_tailed_signal_has_its_variance(relationship, x, variance):
    (cell,) = study_of(spec(n=20, scenarios=signal(relationship, x, strength=0.5))).cells
    assert cell.scenario.sigma**2 == pytest.approx(variance, rel=0.002)
    assert cell.scenario.finite_variances == (x != "cauchy", True)


@pytest.mark.parametrize(
    ("relationship", "x"),
    [
        ("linear", "cauchy"),
        ("linear", t(2)),
        ("inverted_u", t(4)),
        ("exp(x/2)", "exponential"),
        ("exp(x**2/4)", "normal"),
        ("1/x", "normal"),
        ("tan(x)", "normal"),
    ],
)
def test_a_signal_without_a_variance_takes_only_noise_sd(relationship, x):
    with pytest.raises(ValueError, match=r"no finite variance.*`noise_sd`"):
        study_of(spec(scenarios=signal(relationship, x, strength="low")))
    block = signal(relationship, x, noise_sd=1)
    assert not catalog().scenario(block).finite_variances[1]
    (row,) = corrpower.run(spec(n=20, tests="pearson", scenarios=block)).rows
    assert (row["population_r"], row["undefined"]) == (None, 0)


def test_winsorized_holds_its_size_on_values_that_nearly_underflow():
    block = NULL | {"distribution": {"name": "gamma", "a": 0.001}}
    (row,) = corrpower.run(spec(n=20, replicates=4000, tests="winsorized", scenarios=block)).rows
    rejections = 0
    for pair in np.stack(catalog().scenario(block).replicates(1, 20, 0, 4000), axis=1):
        clipped = [v.clip(*np.sort(v)[[4, -5]]) for v in pair]
        if all(map(np.ptp, clipped)):
            r = np.corrcoef([v / v.max() for v in clipped])[0, 1]
            rejections += 18 * r * r > 2.228139**2 * (1 - r * r)  # t with 10 df
    assert row["rejections"] == rejections
    assert row["rate"] < 0.15


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_test_ignores_an_extreme_unit(name):
    def pvalues(x, y):
        return named(name, 39).examine(batch_of(x, y), {}).pvalues()

    x, y = draw("normal", 8, 20, effect=0.3)
    for spread in (lambda v: v, lambda v: np.exp(25 * v)):
        usual = pvalues(spread(x), spread(y))
        assert not np.isnan(usual).any()
        for a, b in [(-300, -300), (-800, 0), (300, 300), (800, -800)]:
            scaled = pvalues(np.ldexp(spread(x), a), np.ldexp(spread(y), b))
            assert scaled == pytest.approx(usual, rel=1e-6)


def test_a_margin_whose_tails_scipy_cuts_off_is_refused():
    stable = {"name": "levy_stable", "alpha": 1.5, "beta": 0}
    with pytest.raises(ValueError, match=r"levy_stable cannot be used: .*stop growing"):
        study_of(spec(scenarios=NULL | {"distribution": stable}))


def test_a_margin_that_nears_an_undeclared_bound_is_kept():
    block = NULL | {"distribution": {"name": "pearson3", "skew": -2}}
    x, _ = catalog().scenario(block).replicates(1, 1000, 0, 100)
    assert stats.skew(x.ravel()) == pytest.approx(-2, abs=0.15)


PLUGIN = """
from corrpower.plugin import PlainPermutationTest, Scenario
from edited.helper import SIGN

class Slope(PlainPermutationTest):
    name = "slope"
    def measure(self, x, y):
        return SIGN * (x @ y)

class Line(Scenario):
    model = "line"
    independent = property(lambda self: False)
    def draw(self, random, shape):
        x = random.normals(shape)
        return x, SIGN * x + random.normals(shape)
"""
RISING = NULL | {"rho": 0.8}
GREATER = {"name": "pearson", "alternative": "greater"}
NESTED = {"name": "combined", "of": ["slope", {"name": "slope", "permutations": 99}]}


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Installs a plug-in. Each edit is followed by what a new process would do."""
    files = {
        "edited/__init__.py": PLUGIN,
        "edited/helper.py": "SIGN = 1\n",
        "edited-0.dist-info/METADATA": "Name: edited\nVersion: 0\n",
        "edited-0.dist-info/entry_points.txt": "[corrpower.tests]\nslope = edited:Slope\n"
        "[corrpower.models]\nline = edited:Line\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def restart():
        catalog.cache_clear()
        for module in ("edited", "edited.helper"):
            sys.modules.pop(module, None)

    def edit(name, old, new):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
        restart()

    monkeypatch.syspath_prepend(tmp_path)
    restart()
    yield edit
    restart()


@pytest.mark.parametrize(
    ("test", "scenario", "change"),
    [
        ("slope", RISING, ("edited/__init__.py", "SIGN *", "-SIGN *")),
        (NESTED, RISING, ("edited/helper.py", "1", "-1")),
        (GREATER, {"model": "line"}, ("edited/helper.py", "1", "-1")),
    ],
)
def test_counts_of_an_edited_plugin_are_never_reused_or_mixed(edit, test, scenario, change):
    document = spec(n=40, replicates=10, permutations=59, tests=[test], scenarios=scenario)
    before = corrpower.run(document)
    with corrpower.connect() as lab:
        lab.extend(before.id, {"replicates": 20})
    assert corrpower.run(document).id == before.id
    edit(*change)
    assert (before.rows[0]["rate"], corrpower.run(document).rows[0]["rate"]) == (1, 0)
    with corrpower.connect() as lab:
        with pytest.raises(corrpower.ConflictError, match=r"plug-in .* has changed"):
            lab.extend(before.id, {"replicates": 30})
        assert "has other code" in lab.wait(before.id).errors[0].error
        assert lab.results(before.id).rows[0]["replicates"] == 10
