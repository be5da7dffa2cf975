"""Studies on which the obvious reading of the counts is the wrong one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import corrpower
from corrpower.operations.local import Studies
from corrpower.plugin import Scenario
from corrpower_schema.settings import Settings
from corrpower_worker.catalog import catalog
from tests.support.specs import NULL, spec, study_of

B = {"model": "bivariate"}
UNEVEN_LINE = {
    "model": "signal_noise",
    "relationship": "linear",
    "strength": 0.0625,
    "error": "heteroscedastic",
}


def run(**changes):
    return corrpower.run(spec(**{"replicates": 4000, "tests": ["pearson", "spearman"]} | changes))


def advice(results, *baseline):
    return " ".join(results.compare(*baseline).advice)


def test_a_shared_outlier_gives_type_i_errors():
    outliers = ["none", {"count": 1, "place": "both"}]
    results = run(n=20, scenarios=B | {"rho": [0, 0.4], "outliers": outliers})
    row = results.rows[2]
    assert (row["test"], row["kind"], row["population_r"]) == ("pearson", "type_i_error", 0)
    assert row["rate"] == pytest.approx(0.81, abs=0.03)
    assert "Do not use pearson" in advice(results)
    assert "stay with" not in advice(results)


@pytest.mark.parametrize("method", [None, "bonferroni", "min_p"])
def test_rejections_with_the_wrong_sign_are_no_power(method):
    both = {"name": "combined", "of": ["kendall", "pearson"], "method": method}
    outliers = {"count": 2, "size": 6, "place": "opposite"}
    results = run(
        n=20,
        replicates=400,
        tests=[both if method else "pearson", "spearman"],
        scenarios=B | {"rho": 0.3, "outliers": outliers},
    )
    fooled, found = results.rows[0], results.compare()
    assert fooled["wrong_sign"] >= fooled["rejections"] - 1 > 300
    assert (found.best[0].rate < 0.1, fooled["population_r"]) == (True, 0.3)
    assert f"{fooled['test']} rejects with the wrong sign" in advice(results)


def test_the_advice_says_when_no_test_can_see_the_shape():
    u_shape = {"model": "signal_noise", "relationship": "inverted_u", "strength": "medium"}
    for other, blind in (("spearman", True), ("dcor", False)):
        design = {"n": 20, "replicates": 100, "tests": ["pearson", other], "scenarios": u_shape}
        assert ("no overall rise or fall" in advice(corrpower.run(design))) == blind


def test_solve_counts_the_right_sign_and_warns_off_a_test_that_fails():
    scenario = B | {"rho": 0.25, "outliers": {"count": 2, "place": "opposite"}}
    (row,) = corrpower.solve({"tests": "pearson", "scenarios": scenario}).rows
    assert row["n"] == pytest.approx(465, abs=15)
    assert row["type_i_error"] == pytest.approx(0.55, abs=0.03)
    assert row["sentence"].startswith("Do not plan on this test here")


def test_solve_keeps_unequal_spread_in_the_null():
    document = {"hypothesis": "zero_correlation", "tests": "pearson", "scenarios": UNEVEN_LINE}
    (row,) = corrpower.solve(document).rows
    assert row["type_i_error"] == pytest.approx(0.25, abs=0.02)
    assert f"type I error of {row['type_i_error']:.2g}" in row["sentence"]


def test_solve_with_more_outliers_than_a_usual_sample_has_cases():
    scenario = B | {"rho": 0.3, "outliers": 200}
    (row,) = corrpower.solve({"tests": "pearson", "scenarios": scenario}, replicates=500).rows
    assert row["n"] > 200


def test_solve_names_the_sign():
    test = {"name": "pearson", "alternative": "greater"}
    (row,) = corrpower.solve({"tests": test, "scenarios": B | {"rho": -0.3}}).rows
    assert (row["n"], "negative" in row["sentence"]) == (None, True)


RARE = {"x": [0.99, 0.01], "y": [0.99, 0.01]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rho": 0.5, "distribution": {"name": "lognorm", "s": 2}}, 0.1192),
        ({"rho": 0.5, "distribution": {"name": "lognorm", "s": 1.5}}, 0.2451),
        ({"rho": 0.1, "likert": RARE}, 0.00936),
        ({"rho": -0.3, "likert": RARE}, -0.00954),
        ({"rho": 1e-5, "likert": RARE}, 0),
        # rho times E(1 / sqrt(chi^2 / 3)) = sqrt(6 / pi), over the SD of sqrt(3)
        ({"rho": 0.5, "distribution": {"x": {"name": "t", "df": 3}}}, 0.5 * (2 / np.pi) ** 0.5),
    ],
)
def test_heavy_tails_and_rare_categories_are_power_with_their_correlation(options, expected):
    (cell,) = study_of(spec(n=50_000, tests="pearson", scenarios=B | options)).cells
    assert cell.population_r == pytest.approx(expected, abs=0.001)
    assert (cell.truths[0].null_holds, cell.truths[0].direction) == (False, np.sign(options["rho"]))


class EllipticalT(Scenario):
    model = "elliptical"
    rho: float

    @property
    def independent(self):
        return False

    def draw(self, random, shape):
        x, scale = random.normals(shape), np.sqrt(5 / random.chisquare(5, shape))
        return x * scale, (self.rho * x + (1 - self.rho**2) ** 0.5 * random.normals(shape)) * scale


def test_a_plugins_correlation_is_zero_within_its_own_error():
    ours = replace(catalog(), models={"elliptical": EllipticalT})
    block = {"model": "elliptical", "rho": [0, -0.03]}
    document = spec(
        n=50, hypothesis="zero_correlation", tests=["pearson", "kendall"], scenarios=block
    )
    with Studies(Settings(), catalog=ours) as studies:
        null, weak = studies.prepare(document)[0].cells
    assert (null.population_r, weak.population_r) == (0, pytest.approx(-0.03, abs=0.001))
    assert [(t.null_holds, t.direction) for t in null.truths] == [(True, 0)] * 2
    assert [(t.null_holds, t.direction) for t in weak.truths] == [(False, -1)] * 2


def test_a_one_sided_null_holds_on_the_other_side_and_a_low_rate_is_right_there():
    greater = {"name": "pearson", "alternative": "greater", "label": "greater"}
    results = run(n=30, tests=["pearson", greater], scenarios=B | {"rho": -0.3})
    assert [row["kind"] for row in results.rows] == ["power", "type_i_error"]
    (cell,) = results.compare().validity[1].cells
    assert (cell.rate < 0.005, cell.liberal, cell.stringent) == (True, "inside", "inside")


def test_a_range_in_which_the_signal_is_constant_is_a_null():
    step = {"model": "signal_noise", "relationship": "x>0", "strength": 0.5}
    cells = study_of(spec(n=9, scenarios=step | {"range_restriction": [0.3, 0.6]})).cells
    assert [cell.truths[0].null_holds for cell in cells] == [True, False]


def test_the_advice_does_not_depend_on_who_is_the_baseline():
    margins = ["normal", {"name": "chi2", "df": 1}, {"name": "weibull", "c": 1.5}, "uniform"]
    results = run(
        n=[20, 50, 100],
        replicates=10_000,
        tests=["pearson", "spearman", "rankit"],
        scenarios=B | {"rho": [0, 0.1, 0.5], "distribution": margins},
    )
    assert results.compare("pearson").recommended == ["rankit"]
    assert results.compare("spearman").recommended == ["rankit"]
    assert "stay with rankit" in advice(results, "rankit")
    losses = {found.test: found.worst_loss.value for found in results.compare().losses_to_best}
    assert (losses["pearson"], losses["rankit"]) == pytest.approx((0.16, 0.05), abs=0.025)


def test_a_gain_that_excess_size_explains_is_no_gain():
    tests = [{"name": "hoeffding", "method": m, "label": m} for m in ("permutation", "asymptotic")]
    results = run(
        n=[50, 60],
        replicates=10_000,
        permutations=1000,
        tests=tests,
        scenarios=B | {"rho": [0, 0.3]},
    )
    found = results.compare()
    assert found.pairs[0].mean.value == pytest.approx(0.03, abs=0.01)
    assert (found.recommended, found.standings[0].verdict) == ([], "excess_size")
    assert "that is no gain" in advice(results)


def test_a_null_with_other_margins_vouches_for_nothing():
    skewed = B | {"rho": 0.3, "distribution": {"name": "lognorm", "s": 1}}
    changes = {"n": 30, "alpha": 0.005, "replicates": 20_000, "scenarios": [NULL, skewed]}
    found = run(**changes).compare()
    assert [validity.status for validity in found.validity] == ["unknown", "valid"]
    assert any(
        "type I error of pearson is unchecked for" in s and "lognorm" in s for s in found.advice
    )
    matched = run(**changes, nulls="matched")
    assert matched.rows[-2]["rate"] == pytest.approx(0.019, abs=0.003)
    assert matched.compare().invalid == ["pearson"]
    assert "use spearman" in advice(matched)


def test_a_null_with_too_few_replicates_shows_nothing():
    results = run(replicates=50, scenarios=B | {"rho": [0, 0.5]}, tests=["pearson", "winsorized"])
    assert [validity.status for validity in results.compare().validity] == ["valid", "unknown"]


def test_reliability_leaves_a_pilot_margin_as_it_is():
    pilot = {"values": [1, 1, 2, 3, 3, 3, 4, 4, 5, 5]}
    measured, weaker = (
        catalog().scenario(B | {"distribution": pilot} | options)
        for options in ({"rho": 0.5, "reliability": 0.8}, {"rho": 0.4})
    )
    x, y = (values.ravel() for values in measured.replicates(1, 1000, 0, 300))
    assert np.bincount(x.astype(int)) / len(x) == pytest.approx(
        [0, 0.2, 0.1, 0.3, 0.2, 0.2], abs=0.004
    )
    assert set(x) == set(y) == {1, 2, 3, 4, 5}
    assert measured.population().r == pytest.approx(weaker.population().r, abs=0.001)
    assert np.corrcoef(x, y)[0, 1] == pytest.approx(weaker.population().r, abs=0.006)


def test_a_matching_null_keeps_shared_outliers_together():
    line = {"model": "signal_noise", "relationship": "linear", "strength": "low"}
    results = run(
        n=20, nulls="matched", scenarios=line | {"outliers": {"count": 1, "place": "both"}}
    )
    assert [row["kind"] for row in results.rows] == ["power"] * 2 + ["type_i_error"] * 2
    assert results.rows[2]["rate"] == pytest.approx(0.81, abs=0.03)


def hoeffding_pvalues(rho, random):
    x, noise = random.normal(size=(2, 8000, 15))
    pairs = zip(x, rho * x + (1 - rho**2) ** 0.5 * noise, strict=True)
    d = [corrpower.run_test(a, b, "hoeffding", method="asymptotic").statistic for a, b in pairs]
    return -np.array(d)


def uneven_pvalues(slope, random):
    x, noise = random.normal(size=(2, 40_000, 60))
    found = stats.pearsonr(x, slope * x + x * noise, axis=1)
    return np.where(found.statistic * slope < 0, 1, found.pvalue)


@pytest.mark.parametrize(
    ("changes", "pvalues", "effect"),
    [
        (
            {"n": 15, "tests": {"name": "hoeffding", "method": "asymptotic"}},
            hoeffding_pvalues,
            0.5,
        ),
        (
            {
                "n": 60,
                "tests": "pearson",
                "scenarios": UNEVEN_LINE,
                "hypothesis": "zero_correlation",
            },
            uneven_pvalues,
            15**-0.5,
        ),
    ],
)
def test_the_adjusted_rate_is_the_power_at_an_empirical_cut_off(changes, pvalues, effect):
    document = {"scenarios": B | {"rho": 0.5}, "nulls": "matched", "alpha": [0.05, 0.1]} | changes
    random = np.random.default_rng(1)
    null, own = pvalues(0, random), pvalues(effect, random)
    for row in run(**document, replicates=8000).rows[:2]:
        expected = np.mean(own <= np.quantile(null, row["alpha"]))
        error = row["adjusted_mcse"] * (1 + 8000 / len(own)) ** 0.5
        assert abs(row["adjusted_rate"] - expected) < 3 * error < row["rate"] - expected


def test_the_adjusted_rates_error_is_its_spread_over_seeds():
    changes = {"n": 30, "tests": "pearson", "hypothesis": "zero_correlation", "nulls": "matched"}
    rows = [run(**changes, seed=seed, scenarios=UNEVEN_LINE).rows[0] for seed in range(80)]
    rates, errors = ([row[name] for row in rows] for name in ("adjusted_rate", "adjusted_mcse"))
    assert np.std(rates, ddof=1) == pytest.approx(np.mean(errors), rel=0.25)


def test_matched_nulls_change_no_count_and_survive_a_filter():
    changes = {"replicates": 300, "tests": ["dcor", "spearman"], "scenarios": B | {"rho": 0.4}}
    plain, matched = run(**changes), run(**changes, nulls="matched")
    assert all(a.items() <= b.items() for a, b in zip(plain.rows, matched.rows[:4], strict=True))
    assert ("adjusted_rate" in plain.rows[0], len(matched.rows)) == (False, 8)
    assert matched.rows[0]["adjusted_rate"] == matched.rows[0]["rate"]
    with corrpower.connect() as lab:
        assert lab.results(matched.id, {"rho": 0.4, "n": 30}).rows == matched.rows[2:4]


def test_independence_does_not_vouch_for_a_bend_under_zero_correlation():
    bend = {"model": "signal_noise", "noise_sd": 0.8}
    changes = {"n": 30, "tests": "pearson", "hypothesis": "zero_correlation", "nulls": "matched"}
    assert run(**changes, scenarios=bend | {"relationship": "x**2"}).rows[0]["rate"] > 0.2
    tilted = run(**changes, scenarios=bend | {"relationship": "x**2 + 0.3*x"})
    assert [(row["kind"], row["adjusted_rate"]) for row in tilted.rows] == [("power", None)]
    assert tilted.compare().valid == []


def test_advice_does_not_favour_the_baseline_for_want_of_valid_rivals():
    shared = B | {"rho": 0.3, "outliers": {"count": 1, "place": "both"}}
    assert advice(run(n=30, scenarios=shared)).startswith("No test can be recommended yet")
    tests = [{"name": "pearson", "alternative": "greater"}, "spearman"]
    blind = run(n=30, tests=tests, scenarios=B | {"rho": -0.4})
    assert advice(blind).startswith("No test that is shown to be valid is clearly")


def test_groups_coded_minus_one_and_one_have_equal_spread(tmp_path):
    (pilot := tmp_path / "pilot.csv").write_text("group\n" + "-1\n1\n" * 20)
    block = UNEVEN_LINE | {
        "relationship": ["mean_independence", "missed_moderator"],
        "strength": "low",
        "x_distribution": {"file": str(pilot), "column": "group"},
    }
    for row in run(n=30, tests="dcor", scenarios=block).rows:
        assert (row["kind"], row["rate"]) == ("type_i_error", pytest.approx(0.05, abs=0.015))


def test_differences_say_when_a_null_cell_counts_as_no_power():
    tests = ["pearson", {"name": "pearson", "alternative": "greater"}]
    for rho, said in (([0.5, -0.5], True), ([0.5, 0], False)):
        comparison = run(tests=tests, scenarios=B | {"rho": rho}).compare()
        assert ("with a power of 0 for a test" in str(comparison)) == said
