"""Partial correlations of a researcher's own data."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import corrpower
from corrpower_schema.errors import InputError
from tests.research.test_observed_correlation import residual_r
from tests.support.commands import printed


@pytest.fixture
def frame():
    random = np.random.default_rng(3)
    site, age = random.integers(1, 5, 60), random.normal(40, 9, 60).round(1)
    x, y = ((site == 2) + age / 9 + random.normal(size=(2, 60))).round(3)
    town = np.array(["Bern", "Graz", "Köln", "Ulm"], object)[site - 1]
    columns = {"town": town, "x": x, "y": y, "age": age, "site": site, "months": 12 * age + 6}
    found = pd.DataFrame(columns | {"id": [f"p{k}" for k in range(60)], "year": 2020})
    found.loc[3, "age"] = found.loc[7, "town"] = found.loc[7, "site"] = None
    return found


@pytest.mark.parametrize(
    "given", [["age", "town"], ["factor(site)", "age"], ["age", "months", "year", "town", "site"]]
)
def test_they_are_those_of_least_squares(frame, given, tmp_path):
    whole = frame.dropna()
    indicators = pd.get_dummies(whole.town).to_numpy(float).T
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    options = [word for name in given for word in ("--given", name)]
    text = printed("test", path, "--x", "x", "--y", "y", *options, "--format", "json")
    (row,) = json.loads(text)
    r = residual_r(whole.x, whole.y, whole.age, *indicators)
    assert (row["test"], row["n"], row["incomplete"], row["df"]) == ("pearson", 58, 2, 52)
    assert row["statistic"] == pytest.approx(r, abs=1e-12)
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(abs(r) * (52 / (1 - r * r)) ** 0.5, 52))
    (row,) = corrpower.analyze(frame, "x", "y", given=given, tests="spearman").rows
    ranks = map(stats.rankdata, (whole.x, whole.y, whole.age))
    assert row["statistic"] == pytest.approx(residual_r(*ranks, *indicators), abs=1e-12)


def test_words_with_levels_are_one_linear_covariate(frame):
    scored = corrpower.analyze(frame, "x", "y", given="town", levels="Bern,Graz,Köln,Ulm").rows[0]
    numeric = corrpower.analyze(frame, "x", "y", given="site").rows[0]
    assert (scored["statistic"], scored["df"]) == (numeric["statistic"], 56)


def test_a_variable_that_the_covariates_explain_has_no_partial_correlation(frame):
    found = corrpower.analyze(frame, "months", "y", given="age")
    assert found.rows[0]["p_value"] is None
    assert "follows from the covariates" in found.notes[-1]


def test_a_total_is_noticed_in_a_covariates_column(frame, tmp_path):
    frame.loc[60] = {"town": "Total", "x": 1, "y": 2}
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    with pytest.raises(InputError, match="line 62 is a summary"):
        corrpower.analyze(path, "x", "y", given="town")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given": "age", "tests": "dcor"}, "dcor cannot control"),
        ({"given": "id"}, "60 categories, too many"),
        ({"given": "y"}, "both tested and controlled"),
        ({"given": "height"}, "no column is named 'height'"),
    ],
)
def test_what_cannot_be_controlled_for_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        corrpower.analyze(frame, "x", "y", **options)
