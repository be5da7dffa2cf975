"""Each certificate's bound, against enumeration or many permutations."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

from corrpower.conformance.samples import MARGINS, batch_of, draw, named
from corrpower_schema.spec.declarations import Level
from corrpower_worker.association.independence.hhg.score_bound import centre_scores, score_bound
from corrpower_worker.association.independence.mi_kde_bound import Densities, weighted_moments
from corrpower_worker.data.batch import Batch, Source, carry_on
from corrpower_worker.kernels.streams import shuffles, stream_values
from corrpower_worker.permutation.certificates import (
    CentredMatrix,
    permutation_moments,
    safe_pvalue,
)
from corrpower_worker.permutation.pool import pooled_values
from tests import naive


@pytest.mark.parametrize("n", [4, 5, 7])
def test_moments_equal_those_of_the_enumeration(n):
    raw = [m + m.T for m in np.random.default_rng(n).exponential(size=(2, n, n))]
    for matrix in raw:
        np.fill_diagonal(matrix, 3.0)
    a, b = map(naive.double_centred, raw)
    sums = [(a * b[np.ix_(p, p)]).sum() for p in itertools.permutations(range(n))]
    summaries = [CentredMatrix.of(m.sum(1)[None], (m * m).sum()[None], 3.0) for m in raw]
    mean, variance = permutation_moments(*summaries, n)
    assert (mean[0], variance[0]) == pytest.approx((np.mean(sums), np.var(sums)))


@pytest.mark.parametrize("margin", ["normal", "likert"])
@pytest.mark.parametrize("n", [4, 5, 7])
def test_the_moments_behind_mi_kde_equal_those_of_the_enumeration(n, margin):
    batch = batch_of(*draw(margin, 5, n))
    x, y = Densities(batch.x.sorted), Densities(batch.y.sorted)
    kernels = (np.maximum(1 - (v.points[:, None] - v.points[..., None]) ** 2, 0) for v in (x, y))
    a, b = (k / k.sum(2, keepdims=True) ** 0.625 for k in kernels)
    sums = [(a * b[:, p][:, :, p]).sum((1, 2)) for p in itertools.permutations(range(n))]
    expected = np.array([np.mean(sums, 0), np.var(sums, 0)])
    assert np.array(weighted_moments(x, y)) == pytest.approx(expected)


@pytest.mark.parametrize("margin", MARGINS)
@pytest.mark.parametrize("n", [6, 40, 500])
def test_single_precision_changes_no_comparison_of_mi_kde(n, margin):
    """Also where the threshold is all but equal to a permutation's value."""
    batch = batch_of(*draw(margin, 12, n))
    statistic = named("mi_kde").statistic(batch)
    orders = shuffles(stream_values(batch.keys, 0, 20), n)
    values = statistic.values(batch.rows, orders)
    for shift in (-1e-11, 1e-11):
        statistic.threshold = values[:, 0] + shift
        expected = values >= statistic.threshold[:, None]
        assert np.array_equal(statistic.reaches(batch.rows, orders), expected)


def test_the_safe_pvalue_spends_exactly_the_risk():
    assert stats.binom.sf(49, 1000, safe_pvalue(1e-4, 1000, 49)) == pytest.approx(1e-4)


# HHG's certificate needs untied distances, which these margins never give at these n.
TIED = [*itertools.product(["likert", "binary", "zero_inflated"], [7, 30]), ("one_decimal", 30)]


@pytest.mark.parametrize(
    ("name", "margin", "n"),
    [
        (name, margin, n)
        for name in ["pearson_permutation", "dcor", "hsic", "hhg", "mi_kde"]
        for margin, n in itertools.product(MARGINS, [7, 30])
        if name != "hhg" or (margin, n) not in TIED
    ],
)
def test_certified_data_have_a_small_pvalue(name, margin, n):
    effect, permutations, allowed = {7: (3, 5040, 199), 30: (0.8, 4000, 49)}[n]
    if name == "mi_kde" and margin in ("zero_inflated", "outliers"):
        effect, allowed = 3, 199  # isolated points weaken its bound
    batch = batch_of(*draw(margin, 120, n, effect))
    test = named(name, permutations)
    certified = test.statistic(batch).certified(1e-4, 1000, allowed)
    assert certified.any()
    chosen = batch_of(batch.x.values[certified], batch.y.values[certified])
    assert test.examine(chosen, {}).pvalues().max() <= safe_pvalue(1e-4, 1000, allowed)


@pytest.mark.parametrize(("margin", "n"), TIED)
def test_tied_distances_get_no_hhg_certificate(margin, n):
    batch = batch_of(*draw(margin, 120, n, effect=3))
    assert not named("hhg").statistic(batch).certified(1e-4, 1000, 199).any()


def test_equal_steps_get_no_hhg_certificate():
    x = np.arange(40.0)[None]
    assert not named("hhg").statistic(batch_of(x, x)).certified(1e-4, 1000, 49).any()


@pytest.mark.parametrize("q", [0.3, 0.028, 0.005])
def test_the_hhg_bound_is_just_above_the_exact_mean_of_the_top_share(q):
    n = 9
    b = np.array(list(itertools.permutations(range(n - 1))))
    a = np.arange(n - 1)
    c = ((b[:, None, :] < b[:, :, None]) & (a[None, :] < a[:, None])).sum(2)
    cells = [
        (c, a, b),
        (a - c, a, n - 2 - b),
        (b - c, n - 2 - a, b),
        (n - 2 - a - b + c, n - 2 - a, n - 2 - b),
    ]
    exact = sum(special.rel_entr(o, row * column / (n - 2)) for o, row, column in cells).mean(1)
    top = np.sort(exact)[::-1][: int(q * len(exact))].mean()
    assert top <= score_bound(centre_scores(n, carry_on), n, q, 1e-5) <= 1.1 * top


@pytest.mark.parametrize("name", ["taustar", "hoeffding"])
def test_the_pool_has_the_null_distribution_and_changes_with_the_replicates(name):
    x, y = (np.repeat(v, 2, axis=0) for v in draw("normal", 1, 15))
    statistic = named(name).statistic(Batch(x, y, np.array([0, 2**16]), Source(0, "test")))
    draws, rows = stream_values(np.array([1, 1], np.uint64), 0, 20_000), np.arange(2)
    pooled = pooled_values(statistic, rows, draws)
    assert np.array_equal(pooled, pooled_values(statistic, rows, draws))
    assert abs(np.corrcoef(pooled)[0, 1]) < 0.03
    fresh = statistic.values(rows, shuffles(draws, 15))
    assert stats.ks_2samp(pooled[0], fresh[0]).pvalue > 1e-3


@pytest.mark.parametrize("name", ["pearson_permutation", "dcor", "hsic", "hhg_pearson", "mi_kde"])
def test_shortcuts_leave_decisions_alone(name):
    batch = batch_of(*draw("normal", 1500, 20, effect=0.5))
    evidence, everyone = named(name, 999).examine(batch, {}), np.ones(batch.size, bool)
    quick, full = (evidence.rejects(Level.of(0.05, risk), everyone) for risk in (None, 0))
    assert 0.2 < full.mean() < 0.8
    assert (quick != full).sum() <= 1
