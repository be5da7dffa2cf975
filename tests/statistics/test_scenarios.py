import math

import numpy as np
import pytest
from scipy import stats

from corrpower_worker.catalog import catalog
from corrpower_worker.data.normal import normals

SHAPES = ["linear", "inverted_u", "negative_exponential", "cyclic"]
ERRORS = ["normal", "skewed", "heavy_tailed", "heteroscedastic"]


def big_sample(**entry):
    scenario = catalog().scenario(entry)
    x, y = scenario.replicates(1, 1000, 0, 1000)
    return scenario, x.ravel(), y.ravel()


@pytest.mark.parametrize("relationship", SHAPES)
@pytest.mark.parametrize(("strength", "share"), [("low", 0.1), ("high", 0.75), (0.6, 0.6)])
def test_strength_is_the_share_of_variance_explained(relationship, strength, share):
    scenario, x, y = big_sample(model="signal_noise", relationship=relationship, strength=strength)
    signal = dict(zip(SHAPES, [2 * x, -(x**2), -np.exp(-x), np.sin(3 * x)], strict=True))
    assert 1 - np.var(y - signal[relationship]) / np.var(y) == pytest.approx(share, abs=0.006)
    assert np.corrcoef(x, y)[0, 1] == pytest.approx(scenario.population().r, abs=0.008)


@pytest.mark.parametrize("error", ERRORS)
def test_errors_have_their_distribution(error):
    scenario, x, y = big_sample(model="signal_noise", relationship="mean_independence", error=error)
    weibull = stats.weibull_min(1.5)
    sample, distribution = {
        "normal": (y, stats.norm),
        "skewed": (y * weibull.std() + weibull.mean(), weibull),
        "heavy_tailed": (y * math.sqrt(1.5), stats.t(6)),
        "heteroscedastic": (y / x, stats.norm),
    }[error]
    assert stats.kstest(sample[:200_000], distribution.cdf).pvalue > 1e-3
    assert stats.kstest(x[:200_000], "norm").pvalue > 1e-3
    assert scenario.independent == (error != "heteroscedastic")


def test_the_moderator_flips_the_slope_half_the_time():
    _, x, y = big_sample(model="signal_noise", relationship="missed_moderator", noise_sd=0)
    assert set(np.unique(y / x)) == {-1, 1}
    assert np.mean(y / x) == pytest.approx(0, abs=0.004)


@pytest.mark.parametrize(
    ("distribution", "margin"),
    [("normal", stats.norm), ("t", stats.t(10)), ("lognormal", stats.lognorm(0.5706))],
)
def test_bivariate_margins_and_correlation(distribution, margin):
    scenario, x, y = big_sample(model="bivariate", distribution=distribution, rho=0.6)
    assert stats.kstest(y[:200_000], margin.cdf).pvalue > 1e-3
    assert np.corrcoef(x, y)[0, 1] == pytest.approx(scenario.population().r, abs=0.004)


def test_t_margins_are_independent_at_rho_zero():
    _, x, y = big_sample(model="bivariate", distribution="t", df=5, rho=0)
    assert abs(stats.spearmanr(np.abs(x), np.abs(y)).statistic) < 0.004


def test_a_replicate_is_the_same_in_any_range():
    scenario = catalog().scenario({"model": "bivariate", "distribution": "t", "rho": 0.3})
    whole, part = scenario.replicates(1, 100, 0, 1000), scenario.replicates(1, 100, 300, 700)
    assert np.array_equal(np.array(whole)[:, 300:700], part)


def test_seeds_scenarios_and_sizes_share_no_data():
    firsts = [
        catalog()
        .scenario({"model": "bivariate", "rho": rho})
        .replicates(seed, n, 0, 10_000)[0][:, 0]
        for seed, rho, n in [(1, 0, 10), (2, 0, 10), (1, 0.2, 10), (1, 0, 20)]
    ]
    assert len(np.unique(firsts)) == 40_000


def test_normal_values_are_normal_to_the_far_tails():
    z = normals(np.random.default_rng(1), (2 * 10**7,))
    edges = np.concatenate([[-np.inf], np.linspace(-4.6, 4.6, 461), [np.inf]])
    expected = len(z) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(z, edges)[0], expected).pvalue > 1e-3
    for values in (z, z * z):
        assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4 / math.sqrt(len(z))
