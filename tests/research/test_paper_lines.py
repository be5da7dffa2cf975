"""What `corrpower test` gives for a paper."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import corrpower
from tests.support.service import cli

DATA = pd.DataFrame({"a": range(1, 13), "b": [9, 12, 7, 11, 4, 10, 8, 2, 6, 1, 5, 3]})


def rows(tests, data=DATA, **options):
    return corrpower.analyze(data, "a", "b", tests=tests, **options).rows


@pytest.mark.parametrize("side", ["two-sided", "less", "greater"])
def test_pearsons_interval_is_scipys(side):
    (row,) = rows({"name": "pearson", "alternative": side}, alpha=0.1)
    expected = stats.pearsonr(DATA.a, DATA.b, alternative=side).confidence_interval(0.9)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected)
    assert ("one-sided" in row["apa"]) == (side != "two-sided")


def test_the_command_prints_the_line_and_the_direction(tmp_path):
    DATA.to_csv(tmp_path / "a.csv")
    result = cli("test", tmp_path / "a.csv", "--x", "a", "--y", "b", "--tests", "pearson,dcor")
    # From R's cor.test.
    assert "r(10) = -.71, 95% CI [-.91, -.24], p = .009." in result.stdout
    assert result.stdout.count("higher a goes with lower b") == 1
    assert "No sign, and so no direction: dcor." in result.stderr


def test_other_nulls_show_the_interval_that_decides():
    for key, name, level in [("within", "equivalence within ±", 90), ("against", "against -", 95)]:
        (usual,) = rows("pearson", alpha=round(1 - level / 100, 2))
        (row,) = rows({"name": "pearson", key: usual["ci_low"] * (-1 if key == "within" else 1)})
        assert row["p_value"] == pytest.approx(0.05)
        assert row["ci_low"] == pytest.approx(usual["ci_low"])
        assert f"N = 12, {level}% CI" in row["apa"]
        assert name in row["apa"]


def test_intervals_by_default_and_by_list():
    found = rows(["kendall", "winsorized", "dcor", {"name": "pearson", "interval": ["adf", "bca"]}])
    assert [row["interval"] for row in found] == ["fisher", "percentile", None, "adf", "bca"]
    assert rows("pearson", DATA[:3])[0]["ci_low"] is None


def test_a_slow_bootstrap_waits_to_be_asked_for():
    large = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 2)), columns=["a", "b"])
    found = corrpower.analyze(large, "a", "b", tests="winsorized")
    assert found.rows[0]["ci_low"] is None
    assert "ask for {name: winsorized, interval: percentile}" in str(found)


def test_the_floor_is_named_only_where_it_is_reached():
    for data, reached in [(DATA.assign(b=DATA.a), True), (DATA.assign(b=[1, 2] * 6), False)]:
        found = corrpower.analyze(data, "a", "b", tests="dcor", permutations=99)
        assert ("at its floor" in str(found)) == reached
