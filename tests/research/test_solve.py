import math

import numpy as np
import pytest
import yaml
from scipy import integrate, special, stats

import corrpower
from corrpower.solving import cases, exact
from corrpower.solving.crossing import Point, Search
from tests.support.service import cli

U_SHAPE = {"model": "signal_noise", "relationship": "inverted_u", "strength": "medium"}
B = {"model": "bivariate"}


def row_of(*spec, **options):
    (row,) = corrpower.solve(*spec, **options).rows
    return row


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        *(({"r": r}, {"n": n}) for r, n in [(0.1, 782), (0.25, 123), (0.3, 84), (-0.5, 29)]),
        (
            {"r": 0.25, "alternative": "greater", "comparisons": 5, "dropout": 0.15},
            {"n": 157, "recruit": 185, "alpha": 0.01},
        ),
        ({"n": 120}, {"r": 0.2523}),
        ({"n": 120, "alternative": "less", "alpha": 0.025}, {"r": -0.2523}),
        ({"r": 0.65, "against": 0.6, "power": 0.95}, {"n": 1921}),
        ({"r": 0.3, "covariates": 2}, {"n": 86}),
        ({"within": 0.1}, {"n": 854}),
        ({"r": 0.3, "width": 0.2}, {"n": 336}),
        ({"r": 0.3, "reliability": 0.6}, {"n": 84}),
    ],
)
def test_normal_theory_is_answered_exactly(options, expected):
    row = row_of(**options)
    assert {key: row[key] for key in expected} == expected
    assert row["method"] == "exact"


@pytest.mark.parametrize(("rho", "n"), [(0.5, 4), (-0.3, 10), (0.9, 25), (0.1, 800)])
def test_the_distribution_of_r_is_hotellings(rho, n):
    def density(r):
        log = special.gammaln(n - 1) - special.gammaln(n - 0.5) + (n - 1) / 2 * np.log1p(-(rho**2))
        log += (n - 4) / 2 * np.log1p(-r * r) - (n - 1.5) * np.log1p(-rho * r)
        series = special.hyp2f1(0.5, 0.5, n - 0.5, (1 + rho * r) / 2)
        return (n - 2) / math.sqrt(2 * math.pi) * np.exp(log) * series

    for value in (rho - 0.2, rho, rho + 0.05):
        expected = integrate.quad(density, -1, value, points=[value - 0.05])[0]
        assert exact.below(value, rho, n) == pytest.approx(expected, abs=1e-7)


# A floor that no case reaches leaves the data normal, but makes the search simulate.
AS_IF_NORMAL = B | {"floor": 1e-9}


@pytest.mark.parametrize(
    ("scenario", "test", "options", "known"),
    [
        ({"r": 0.3}, "pearson", {}, 84),
        ({"r": 0.3}, "pearson", {"width": 0.2}, 336),
        ({"r": 0}, {"name": "pearson", "within": 0.3}, {}, 93),
        ({"r": 0.6}, {"name": "pearson", "against": 0.3}, {}, 56),
        ({}, "pearson", {"find": "r", "n": 120}, 0.2523),
    ],
)
def test_simulation_agrees_with_theory(scenario, test, options, known):
    unknown = options.get("find", "n")
    theory = row_of({"tests": test, "scenarios": B | scenario}, **options)
    row = row_of({"tests": test, "scenarios": AS_IF_NORMAL | scenario}, **options)
    assert (theory["method"], row["method"]) == ("exact", "simulation")
    assert theory[unknown] == pytest.approx(known, rel=0.02)
    assert row[f"{unknown}_low"] <= theory[unknown] <= row[f"{unknown}_high"]
    assert row.get("assurance", row["power"]) >= 0.8
    with corrpower.connect() as lab:
        assert lab.list().total == 0


def test_a_question_is_read_once_for_all_its_steps(monkeypatch):
    read, resolve = [], cases.resolve_without_n
    monkeypatch.setattr(cases, "resolve_without_n", lambda *a: read.append(a) or resolve(*a))
    assert row_of(r=0.5, tests="spearman", replicates=1000)["method"] == "simulation"
    assert len(read) == 1


def test_a_costly_test_has_the_power_that_its_control_variate_gives_it():
    design = {"tests": "dcor", "scenarios": B | {"r": 0.6}}
    row = row_of(design, replicates=4000)
    (check,) = corrpower.run(design | {"n": row["n"]}, seed=5, progress=False).rows
    error = math.hypot(check["mcse"], row["power_mcse"])
    assert check["rate"] == pytest.approx(row["power"], abs=3 * error)
    assert "at most alpha by construction" in row["sentence"]


def test_the_paragraph_says_all_that_a_preregistration_needs():
    row = row_of(r=0.3, likert=5, tests="spearman", alternative="greater", dropout=0.2, seed=7)
    for part in [
        *("Spearman's rank correlation", "one-sided", "alpha = 0.05", "r = 0.3 ", "5 equally"),
        *(f"n = {row['n']},", f"recruit {math.ceil(row['n'] / 0.8)} ", "simulating", "seed 7"),
        f"corrpower {corrpower.__version__}",
    ]:
        assert part in row["sentence"]


def test_the_paragraph_has_the_degrees_of_freedom_that_covariates_leave():
    sentence = row_of(r=0.3, covariates=2)["sentence"]
    assert "controlling for 2 covariates, with a t test on n - 4 degrees" in sentence
    assert "partial correlation was r = 0.3" in sentence


@pytest.mark.parametrize(
    ("options", "part"),
    [
        ({"r": 0.2345}, "was r = 0.2345 and"),
        ({"r": 0.3}, "jointly normal"),
        ({"r": 0.3}, "If X and Y are independent, and"),
        ({"within": 0.1}, "If the correlation is at the nearer bound"),
        ({"r": 0.3, "comparisons": 3}, "alpha = 0.05 / 3 = 0.0167 (Bonferroni"),
        ({"r": 0.3, "width": 0.2}, "two-sided, with Fisher's z interval"),
        ({"n": 100, "against": -0.3}, "correlation above the null value"),
        ({"n": 100, "alternative": "less", "covariates": 1}, "weakest negative observed partial"),
        ({"r": 0.3, "power": 0.9999}, "where the power is 0.99990."),
        ({"r": 0.001}, "largest n that the limits allow"),
        ({"within": 0.1, "max_n": 100}, "larger --max-n"),
        ({"r": 0.3, "tests": "spearman", "against": 0.29, "alternative": "greater"}, "own coeff"),
    ],
)
def test_a_sentence_claims_only_what_was_found(options, part):
    assert part in row_of(**options)["sentence"]


def test_each_paragraph_has_its_label_hypothesis_and_outliers():
    block = B | {"r": [0.5, 0.6], "outliers": 1, "likert": 5, "label": "Survey"}
    design = {"tests": "pearson", "hypothesis": "zero_correlation", "scenarios": block}
    answer = corrpower.solve(design, replicates=100)
    assert answer.names == ["Survey, r 0.5, pearson", "Survey, r 0.6, pearson"]
    row = answer.rows[1]
    assert f"Survey, r 0.6, pearson: n = {row['n']}\n{row['sentence']}" in answer.text()
    for part in ["“Survey”", "is zero correlation", "without outliers was r = 0.6", "underlying d"]:
        assert part in row["sentence"]


def test_a_bend_with_a_correlation_is_not_called_invisible():
    design = {"tests": "pearson", "scenarios": U_SHAPE | {"relationship": "x**2 + x"}}
    assert "larger --max-n" in row_of(design, max_n=20, replicates=100)["sentence"]


def test_what_is_out_of_reach_says_why():
    u_shape, null = corrpower.solve({"tests": "pearson", "scenarios": [U_SHAPE, B | {"r": 0}]}).rows
    assert (u_shape["n"], null["n"]) == (None, None)
    assert "cannot see this shape" in u_shape["sentence"]
    assert "null hypothesis holds" in null["sentence"]
    assert "does not lie inside ±0.1" in row_of(r=0.2, within=0.1)["sentence"]
    assert "larger --max-n" in row_of(r=0.1, max_n=500)["sentence"]
    uneven = {"x": [0.95, 0.05], "y": [0.05, 0.95]}
    assert "end of the margins' range" in row_of(n=30, likert=uneven, replicates=500)["sentence"]
    with pytest.raises(corrpower.InputError, match=r"^r: .*margins"):
        corrpower.solve(r=0.5, likert=uneven)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a spec, or at least the correlation"),
        ({"r": 0.3, "n": 50}, "n: this is what is to be found"),
        ({"r": 0.3, "likret": 5}, "likert"),
        ({"r": 0.3, "power": 0.01}, "power: must be above alpha"),
        ({"r": 0.3, "likert": 5, "power": 0.9999}, "replicates: .* at least 100,000"),
        ({"r": 0.3, "tests": "hoeffding", "max_n": 4}, "max_n: .* at least 5"),
        ({"r": 0.3, "dropout": 15}, "dropout: "),
        ({"r": 0.3, "against": 2}, "against: "),
        ({"r": 0.3, "tests": "dcor", "width": 0.2}, "no two-sided interval"),
        ({"r": 0.3, "width": 0.2, "power": 0.9}, "power: a width goes with an assurance"),
        ({"r": 0.3, "assurance": 0.9}, "assurance: "),
        ({"within": 0.1, "width": 0.2}, "width: .* not both"),
        ({"spec": "quickstart", "n": 50}, "use --for r"),
        ({"spec": "quickstart", "likert": 5}, "likert: with a spec"),
    ],
)
def test_a_mistake_is_named_by_its_option(options, message):
    with pytest.raises(corrpower.InputError, match=message):
        corrpower.solve(**options)


def test_options_are_an_ordinary_spec(tmp_path):
    options = ["--r", "0.3,0.5", "--likert", "{x: 5}", "--n", "20,30", "--replicates", "200"]
    (path := tmp_path / "spec.yaml").write_text(cli("run", *options, "--show-spec").stdout)
    assert yaml.safe_load(path.read_text())["scenarios"] == [
        B | {"r": [0.3, 0.5], "likert": {"x": 5}}
    ]
    found = corrpower.run(r=[0.3, 0.5], likert={"x": 5}, n=[20, 30], replicates=200)
    assert found.id == corrpower.run(path).id


def test_an_answer_is_saved_with_its_curve(tmp_path):
    page, curve = tmp_path / "plan.html", tmp_path / "curve.svg"
    done = cli("solve", "--r", "0.5", "--report", page, "--plot", curve)
    assert done.stdout.startswith("n = 29\n"), done.stderr
    assert "is n = 29, where the power is 0.814" in page.read_text()
    assert "<svg" in curve.read_text()


def searched(power_at, seed, largest=2000, target=0.8, replicates=10_000):
    random, steps = np.random.default_rng(seed), Search(target, 3, largest, replicates).run(30)
    probe = next(steps)
    try:
        while True:
            count = probe.trials
            probe = steps.send(
                [Point(n, random.binomial(count, power_at(n)), count) for n in probe.sizes]
            )
    except StopIteration as end:
        return end.value


@pytest.mark.parametrize(("effect", "target"), [(0.08, 0.8), (0.1, 0.5), (0.12, 0.95)])
def test_the_interval_covers_as_often_as_it_says(effect, target):
    power = stats.ncx2.sf(stats.chi2.isf(0.05, 3), 3, np.arange(1, 2001) * effect**2)
    known = 1 + np.searchsorted(power, target)
    found = [searched(lambda n: power[n - 1], seed, target=target) for seed in range(300)]
    assert 0.92 <= np.mean([f.low <= known <= (f.high or 2000) for f in found]) <= 0.99
    assert all(f.rate >= target for f in found if f.size)


def test_neighbours_with_nearly_equal_power_still_bound_the_answer():
    def power(n):
        return stats.norm.cdf(math.atanh(0.7) * math.sqrt(n - 3) - 1.96)

    found = [searched(power, seed, replicates=1000) for seed in range(20)]
    assert all(10 <= f.low <= 14 <= f.high <= 30 for f in found)


def test_odd_power_curves_end_the_search():
    assert searched(lambda n: 1.0, 1).size == 3
    assert searched(lambda n: 1.0 * (n >= 6), 1).size == 6
    assert searched(lambda n: 0.77, 1).size is None
    assert searched(lambda n: min(1, n / 100), 1, largest=70).size is None
