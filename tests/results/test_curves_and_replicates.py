"""Intervals in tables and figures, curves over a factor, and replicates one by one."""

import io

import numpy as np
import pandas
import pytest
from openpyxl import load_workbook

import corrpower
from corrpower.presentation.pivot import rounded
from tests.support.commands import printed
from tests.support.specs import NULL, spec, with_intervals


def test_the_replicates_give_the_studys_own_summaries():
    tests = [*with_intervals()["tests"], "dcor", "taustar"]
    rare = NULL | {"rho": 0.5, "likert": {"x": [0.9, 0.1]}}
    results = corrpower.run(with_intervals(tests=tests, scenarios=rare, alpha=[0.05, 0.2]))
    found = pandas.read_csv(io.StringIO(printed("replicates", results.id, "--cell", 0)))
    for row in results.rows:
        own = found[(found.test == row["test"]) & (found.alpha == row["alpha"])]
        assert (len(own), own.rejected.sum()) == (300, row["rejections"])
        assert own.statistic.isna().sum() == row["undefined"] > 0
        assert (own.rejected == (own.p_value <= row["alpha"])).mean() > 0.99
        if row["interval"]:
            errors, widths = own.statistic - own.population_value, own.ci_high - own.ci_low
            summaries = {
                "bias": errors.mean(),
                "bias_mcse": errors.sem(),
                "rmse": (errors**2).mean() ** 0.5,
                "coverage": own.population_value.between(own.ci_low, own.ci_high).mean(),
                "width": widths.mean(),
                "width_mcse": widths.sem(),
            }
            assert summaries == pytest.approx({name: row[name] for name in summaries})
    with pytest.raises(ValueError, match="from 1 to 300"):
        results.replicates(0, 301)


def test_a_sample_has_the_interval_of_its_replicate():
    results = corrpower.run(with_intervals())
    row = results.replicate_rows(1, first=8)[-9]  # Kendall's eighth
    with corrpower.connect() as lab:
        sample = lab.sample(results.id, 1, 7)
    assert sample.outcomes[4].interval == pytest.approx((row["ci_low"], row["ci_high"]))
    assert "95% interval = {} to {}".format(*sample.outcomes[4].interval) in sample.to_csv()


def test_a_functions_replicates_are_refused_with_the_reason():
    results = corrpower.run(spec(tests=[lambda x, y: 0.5], replicates=5), workers=1)
    with pytest.raises(
        ValueError, match=r"functions \(lambda\), and a study does not store those$"
    ):
        results.replicates(0)


def test_every_format_has_coverage_and_its_error():
    results = corrpower.run(with_intervals())
    value, error = results.rows[0]["coverage"], results.rows[0]["coverage_mcse"]
    for text in [*map(results.table, ("table", "markdown", "latex", "html")), results.report()]:
        assert f"{rounded(value)} ({rounded(error, 4)})" in text.replace("<wbr>", "")
    assert str(error) in results.table("csv", rows="n")
    sheet = load_workbook(io.BytesIO(results.to_xlsx()))
    (errors,) = (own for own in sheet if own.title.endswith("MCSE of coverage at alpha 0.05"[:29]))
    assert pytest.approx(error) in list(errors.values)[4]
    assert results.plot("coverage").axes[0].lines[0].get_ydata() == [value]


def test_with_one_n_a_curve_runs_over_rho_from_its_matching_null():
    block = NULL | {"rho": [0.6, 0.2], "likert": ["none", 3], "label": "survey"}
    results = corrpower.run(spec(n=20, tests="pearson", nulls="matched", scenarios=block))
    plain, _ = results.plot().axes
    rates = {row["rho"]: row["rate"] for row in results.rows if row["likert"] is None}
    assert plain.get_title() == "survey, n = 20"
    assert plain.lines[0].get_xydata().tolist() == sorted(map(list, rates.items()))
    assert len(results.plot(x="n").axes) == 4
    with pytest.raises(ValueError, match="over a factor"):
        results.plot("pairwise", x="rho")


def test_the_p_values_curve_passes_through_the_rejection_rate():
    results = corrpower.run(spec(n=20, tests="pearson"))
    for panel, row in zip(results.plot("p_values").axes, results.rows, strict=True):
        assert np.interp(0.05, *panel.lines[1].get_data()) == pytest.approx(row["rate"])
