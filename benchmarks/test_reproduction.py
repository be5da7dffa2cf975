"""The stored counts of the two presets, against the papers and against today's engine."""

import pytest

import corrpower
from benchmarks import reproduction
from benchmarks.timing import scratch_database
from corrpower.inputs.sources import load_spec
from corrpower_schema.settings import Limits


def test_the_karch_rates_agree_with_the_paper():
    gaps = reproduction.karch_gaps()
    assert gaps.count().sum() == 3630
    assert (gaps.abs() <= 0.03).to_numpy().mean() >= 0.99
    assert gaps.abs().to_numpy().max() <= 0.06
    assert gaps.mean().abs().max() <= 0.01


def test_compare_draws_the_papers_conclusions():
    found = reproduction.karch_comparison()
    assert (found.invalid, found.recommended) == (["hoeffding"], ["dcor", "hhg_pearson"])
    losses = {s.test: s.worst_loss.value for s in found.standings if s.test in reproduction.TABLE_2}
    assert losses == pytest.approx(reproduction.TABLE_2, abs=0.03)


def test_tugrans_pearson_rates_are_the_exact_ones():
    gaps = reproduction.pearson_gaps()
    assert (gaps.count(), gaps.max() <= 1) == (30, True)


@pytest.mark.parametrize(
    ("name", "scenario"),
    [
        (
            "karch",
            {
                "model": "signal_noise",
                "relationship": "cyclic",
                "strength": "high",
                "error": "skewed",
            },
        ),
        ("tugran", {"model": "bivariate", "distribution": "t", "rho": 0.4}),
    ],
)
def test_this_engine_gives_the_stored_counts(name, scenario):
    with scratch_database():
        results = corrpower.run(load_spec(name, Limits()).data | {"n": 20, "scenarios": scenario})
    stored = reproduction.counts(name).loc[(*list(scenario.values())[1:], 20, "power")]
    assert {row["test"]: row["rejections"] for row in results.rows} == stored.to_dict()


def test_the_page_is_up_to_date():
    assert reproduction.PAGE.read_text() == reproduction.page()
