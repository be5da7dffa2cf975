"""Advice on intervals and other nulls compares only what answers the same question."""

import corrpower
from tests.support.specs import spec

B = {"model": "bivariate"}
FISHER = {"name": "pearson", "interval": "fisher"}


def run(tests, **changes):
    design = {"n": 60, "replicates": 2000, "scenarios": B | {"r": 0.1}, "tests": tests}
    return corrpower.run(spec(**design | changes))


def test_the_same_bound_on_another_coefficient_is_another_null():
    tests = [{"name": name, "within": 0.3} for name in ("pearson", "kendall")]
    found = run([*tests, {"name": "pearson", "within": 0.3, "interval": "adf"}]).compare()
    assert found.other_questions == ["kendall(within=0.3)"]
    assert ["adf" in standing.test for standing in found.standings] == [True]


def test_against_zero_is_the_null_of_zero_correlation():
    tests = ["pearson", {"name": "pearson", "against": 0, "interval": ["fisher", "adf"]}]
    assert len(run(tests, hypothesis="zero_correlation").compare().standings) == 2
    assert len(run(tests).compare().other_questions) == 2


def test_a_wanted_width_changes_neither_the_coefficient_nor_the_decision():
    found = run([FISHER | {"max_width": 0.5}, FISHER | {"interval": "adf"}]).compare()
    assert [own.family for own in found.intervals] == [0, 0]
    assert not found.standings


def test_advice_says_what_each_choice_is_for():
    tests = [FISHER, FISHER | {"alternative": "greater"}, FISHER | {"name": "spearman"}]
    advice = run(tests).compare().advice
    assert [line.split(",")[0] for line in advice[:3]] == [
        "For a 95% interval of the Pearson coefficient",
        "For a 95% lower bound of the Pearson coefficient",
        "For a 95% interval of the Spearman coefficient",
    ]
    assert advice[4].startswith("For a p-value in this scenario")


def test_a_study_with_matched_nulls_is_not_told_to_add_them():
    study = run(["spearman"], scenarios=B | {"r": 0.3, "likert": 5}, nulls="matched")
    with corrpower.connect() as lab:
        advice = " ".join(lab.results(study.id, where={"r": 0.3}).compare().advice)
    assert "spearman is unchecked for: normal, r 0.3, likert 5." in advice
    assert "filter" in advice
    assert "nulls: matched" not in advice


def test_the_permutation_test_estimates_pearsons_coefficient():
    found = run([{"name": "pearson_permutation", "interval": "percentile"}, FISHER]).compare()
    assert [own.family for own in found.intervals] == [0, 0]
    assert found.advice[0].startswith("For a 95% interval of the Pearson coefficient")


def test_where_no_power_is_compared_the_type_i_error_comes_first():
    (alone,) = run(["pearson"]).compare().advice
    assert alone.startswith("The type I error of pearson is under control")
    first, last = (
        run(["pearson", "rankit"], scenarios=B | {"r": 0}, replicates=9000).compare().advice
    )
    assert first.startswith("The type I error of pearson and rankit")
    assert "not compared in power" in last
