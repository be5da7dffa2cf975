"""The methods section says what was really done."""

import re
from dataclasses import replace

import pytest

import corrpower
from corrpower.operations.local import Studies
from corrpower.presentation.methods import methods_section
from corrpower_schema.settings import Settings
from corrpower_schema.spec import literature
from corrpower_schema.spec.declarations import Samples
from corrpower_worker.catalog import catalog
from tests.operations.test_plugin_options import Polynomial, Powers
from tests.support.specs import NULL, spec


def snapshot(document, **options):
    """Of a study that has not begun, which is enough for its design."""
    with corrpower.connect() as lab:
        return lab.snapshot(lab.submit(document).id, **options)


def text(data, known=None):
    return "\n".join(p for own in methods_section(data, known or catalog()).values() for p in own)


def test_blocks_are_told_as_they_were_crossed():
    curves = {"relationship": ["linear", "x^3"], "strength": ["low", 0.3], "label": "curves"}
    blocks = [
        {"model": "signal_noise", "x_distribution": "uniform", **curves},
        NULL | {"outliers": ["none", {"count": 2, "place": "opposite"}], "distribution": "t"},
        NULL | {"rho": [0, 0.2], "distribution": "t"},
    ]
    first, second, third = re.findall("^Block .*", text(snapshot(spec(scenarios=blocks))), re.M)
    assert "(“curves”)" in first
    assert "crossed 2 factors (2 \N{MULTIPLICATION SIGN} 2)" in first
    assert "The strength was low or 30% of Y's variance." in first
    assert "the distribution of X was uniform from 0 to 1" in first
    assert "none or a shift of 5 standard deviations (up in X and down in Y) in 2 obs" in second
    assert "degrees of freedom of t was 10" in second
    assert "rho was 0 or 0.2" in third
    assert "added 1 scenario" in third
    assert "shift" not in first + third


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"range_restriction": 0.3}, "the top 30% on X"),
        ({"range_restriction": {"variable": "y", "high": 0.4}}, "the bottom 40% on Y"),
        ({"reliability": {"y": 0.8}}, "the reliability was 0.8 for Y only"),
        ({"likert": {"x": [0.1, 0.9], "y": 5}}, "(10%, 90%) for X and 5 equally likely"),
        ({"outliers": {"share": 0.05, "size": -3}}, "3 standard deviations (down in Y) in each"),
        (
            {"distribution": {"y": {"name": "gamma", "a": 2}}},
            "normal for X and gamma (a = 2) for Y",
        ),
        ({"distribution": "lognormal"}, "the skewness of the lognormal was 2.1"),
    ],
)
def test_a_scenario_describes_itself(options, words):
    assert words in catalog().scenario(NULL | options).description()


def test_every_option_of_a_built_in_model_has_words():
    for model in ("bivariate", "signal_noise"):
        kind = catalog().models[model]
        assert set(kind.model_fields) - set(kind.terms) == {"label"}


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("spearman", "Spearman's rank correlation, two-sided (Spearman, 1904)"),
        ({"name": "kendall", "alternative": "less"}, "one-sided for a negative association"),
        ("winsorized", "20% of n"),
        ("percentage_bend", "bending constant of 0.2"),
        ("dcor", "(Székely et al., 2007), with 199 permutations"),
        ({"name": "hoeffding", "method": "asymptotic"}, "asymptotic null distribution"),
        ("hhg_pearson", "any of 2 tests did at alpha / 2: (1) the Heller-Heller-Gorfine test"),
        ({"name": "combined", "of": ["xi", "hsic"], "method": "min_p"}, "over 199 permutations"),
    ],
)
def test_a_test_is_named_with_its_settings(entry, words):
    test = catalog().test(entry).with_default_permutations(199)
    assert words in test.description(Samples([30]))


EDGEWORTH = "an Edgeworth series (Best & Roberts, 1975) for untied samples"
STUDENT, NORMAL = "a t test on n - 2 degrees of freedom", "the tie-corrected normal approximation"


@pytest.mark.parametrize(
    ("test", "n", "covariates", "words"),
    [
        ("spearman", 9, None, f"exact p-values for untied samples, and otherwise {STUDENT}"),
        ("spearman", [10, 1290], None, f"{EDGEWORTH}, and otherwise {STUDENT}"),
        ("spearman", [10, 1291], None, f"{EDGEWORTH} up to n = 1,290, and otherwise {STUDENT}"),
        ("spearman", 1291, None, STUDENT),
        ("spearman", 30, 2, "a t test on n - 4 degrees of freedom"),
        ("spearman", 30, [1, 2], "a t test on n - 2 - k degrees of freedom"),
        ("kendall", 49, None, f"exact p-values for untied samples, and otherwise {NORMAL}"),
        ("kendall", 50, None, NORMAL),
        ("pearson_permutation", 30, None, "199 permutations"),
    ],
)
def test_only_the_p_values_that_were_used_are_named(test, n, covariates, words):
    block = NULL | ({"covariates": covariates} if covariates else {})
    assert f", with {words} [{test}]." in text(snapshot(spec(tests=test, n=n, scenarios=block)))


def test_the_references_are_the_works_cited():
    tests = [catalog().typical(name).entry() for name in catalog().tests]
    tests += [{"name": name, "interval": ["fisher", "bca"]} for name in ("spearman", "kendall")]
    section = methods_section(snapshot(spec(tests=tests)), catalog())
    references = section.pop("References")
    assert set(references) == {v for k, v in vars(literature).items() if k.isupper()}
    cited = set(re.findall(r"\(([^()]+, \d{4})\)", str(section)))
    assert cited == set(map(literature.citation, references))
    plain = text(snapshot(spec(tests={"name": "spearman", "method": "asymptotic"})))
    assert not re.search("Roberts|Phipson|permut", plain)


def test_an_unfinished_study_claims_only_what_was_done():
    finished = corrpower.run(spec(replicates=40, tests="pearson"))
    with corrpower.connect() as lab:
        assert "We drew 40 data sets for each cell." in text(lab.snapshot(finished.id))
        lab.cancel(lab.extend(finished.id, {"replicates": 900, "n": 50}).id)
        words = text(lab.snapshot(finished.id))
    assert "was cancelled: of the 900 data sets planned for each cell, between 0 and 40" in words
    assert "no results for 2 cells" in words
    assert "at most 0.0791" in words
    assert f"corrpower {corrpower.__version__}" in words


def test_a_selection_describes_what_it_holds():
    curve = {"model": "signal_noise", "relationship": "linear", "strength": "low"}
    design = spec(scenarios=[NULL | {"rho": [0.3, 0.5], "likert": [3, 5]}, curve], nulls="matched")
    words = text(snapshot(design, where={"rho": 0.3}))
    assert "The design varied one factor" in words
    assert "rho was 0.3 and" in words
    assert "a selection from a larger study" in words
    assert "f(X)" not in words
    assert "These are included" not in words
    for no_crossing in ({"cell": [0, 3 * len(design["n"])]}, {"rho": 0}):
        assert "crossed 2 factors" in text(snapshot(design, where=no_crossing))


def test_a_selection_says_that_it_is_one():
    assert "a selection" not in text(snapshot(spec()))
    assert "a selection" in text(snapshot(spec(), where={"rho": 0}))


def test_a_plugin_is_described_even_where_it_is_not_installed():
    class Documented(Powers):
        """Sums of powers."""

    ours = replace(catalog(), tests={"powers": Documented}, models={"polynomial": Polynomial})
    block = {"model": "polynomial", "coefficients": [[3, 0], [1, 0]]}
    with Studies(Settings(), catalog=ours) as lab:
        document = spec(tests={"name": "powers", "exponents": [2]}, scenarios=block)
        data = lab.snapshot(lab.submit(document).id)
    assert "“powers” (Sums of powers), with exponents = 2 and 199 permutations" in text(data, ours)
    assert "“powers” (permutations=199, exponents=2)" in text(data)
    for known in (ours, catalog()):
        assert "The setting coefficients was 3.0/0.0 or 1.0/0.0." in text(data, known)


def test_the_truths_and_the_matching_nulls_are_explained():
    pilot = {"x": {"values": [1, 2, 2, 3, 4, 5], "label": "mood"}}
    block = NULL | {"rho": 0.3, "outliers": 1, "distribution": pilot, "reliability": 0.8}
    tests = ["pearson", {"name": "kendall", "alternative": "less"}]
    words = text(snapshot(spec(scenarios=block, tests=tests, nulls="matched")))
    plain = text(snapshot(spec(scenarios=NULL)))
    assert "true in 2 cells and true for only some tests in 2 cells" in words
    for phrase in (
        "before outliers were added",
        "For a one-sided test",
        "opposite sign",
        "Size-adjusted power",
        "We added each scenario's matching null",
        "weakened the underlying correlation",
        "only the upper limits",
    ):
        assert (phrase in words, phrase in plain) == (True, False), phrase
