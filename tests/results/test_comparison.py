import itertools

import numpy as np
import pytest

import corrpower
from corrpower import run_test
from corrpower.aggregator.pairing import Decisions, covariance
from corrpower.operations.local import Studies
from corrpower_schema.settings import Settings
from tests.support.specs import NULL, spec

U_SHAPE = {"model": "signal_noise", "relationship": "inverted_u", "strength": "medium"}
LINE = {"model": "bivariate", "rho": 0.4}


def test_paired_standard_errors_agree_with_the_spread_over_seeds():
    document = spec(n=[20, 30], replicates=500, tests=["pearson", "spearman"], scenarios=LINE)
    results = [corrpower.run(document, seed=seed, workers=1) for seed in range(120)]
    gains = [result.compare().standings[0].mean_gain for result in results]
    stated = np.mean([gain.se for gain in gains])
    assert np.std([gain.value for gain in gains], ddof=1) == pytest.approx(stated, rel=0.2)
    assert stated < 0.7 * np.sqrt(sum(row["mcse"] ** 2 for row in results[0].rows)) / 2


def test_pairing_and_distributions_do_not_depend_on_how_the_counts_came_in(local_database):
    whole = corrpower.run(spec(replicates=333)).snapshot
    with Studies(Settings(chunk_seconds=0.002)) as studies:
        study_id = studies.submit(spec(replicates=101, tests=["pearson", "kendall"])).id
        studies.extend(study_id, spec(replicates=333))
        studies.wait(study_id)
        pieced = studies.snapshot(study_id)
    assert np.array_equal(pieced.covariance, whole.covariance)
    assert np.array_equal(pieced.histogram, whole.histogram)


def test_pairing_against_numpy_where_tests_have_finished_different_replicates():
    rejected = np.random.default_rng(1).random((3, 20_000)) < [[0.2], [0.5], [0.7]]
    rejected[1, ::3] = rejected[0, ::3]
    cuts = [[0, 5, 9001, 20_000], [0, 8190, 20_000], [3, 12_345]]
    parts = [
        Decisions(0, t, a, b, np.packbits(rejected[t, a:b], bitorder="little").tobytes())
        for t, own in enumerate(cuts)
        for a, b in itertools.pairwise(own)
    ]
    (found,) = covariance(parts, 1, 3)
    assert found[:2, :2] == pytest.approx(np.cov(rejected[:2], ddof=0) / 20_000)
    assert found[2, :2] == pytest.approx(np.cov(rejected[:, 3:12_345], ddof=0)[2, :2] / 20_000)


def test_a_test_that_rejects_too_often_is_kept_out():
    tests = ["pearson", "dcor", {"name": "hoeffding", "method": "asymptotic"}]
    found = corrpower.run(
        spec(n=10, replicates=4000, tests=tests, scenarios=[NULL, U_SHAPE])
    ).compare()
    assert found.invalid == ["hoeffding"]
    assert "hoeffding" not in [*found.recommended, *found.best[0].tests]
    assert any(line.startswith("Do not use hoeffding") for line in found.advice)
    assert [validity.cells[0].liberal for validity in found.validity] == [
        "inside",
        "inside",
        "outside",
    ]


def test_without_a_null_cell_only_an_exact_size_is_valid():
    found = corrpower.run(spec(scenarios=LINE, tests=["pearson", "dcor", "winsorized"])).compare()
    assert [validity.status for validity in found.validity] == ["valid", "valid", "unknown"]
    assert found.advice[1].startswith("The type I error of winsorized is unchecked for")


def test_no_winner_is_claimed_within_monte_carlo_error():
    document = spec(n=30, tests=["pearson", "dcor"], scenarios=[NULL, LINE, U_SHAPE])
    few, many = (corrpower.run(document, replicates=count).compare() for count in (20, 6000))
    assert (few.standings[0].verdict, many.standings[0].verdict) == ("undecided", "recommended")
    assert (len(few.best[0].tests), many.best[0].tests) == (2, ["pearson"])
    assert " ".join(str(many).split()).endswith(f"- {many.advice[-1]}")


def test_the_sampling_distribution_of_r_under_independence():
    found = corrpower.run(
        spec(n=26, replicates=40_000, tests="pearson", scenarios=NULL)
    ).distributions()
    assert found.loc[0, ["mean", "sd", "positive"]].tolist() == pytest.approx(
        [0, 0.2, 0.5], abs=0.007
    )
    assert sum(found.histogram[0]) == 40_000


def test_a_sample_is_the_data_set_that_was_counted():
    results = corrpower.run(spec(replicates=40, resampling_risk=0))
    with Studies(Settings()) as studies:
        samples = [studies.sample(results.id, 3, replicate) for replicate in range(40)]
        with pytest.raises(ValueError, match="replicate: must be from 0 to 39"):
            studies.sample(results.id, 3, 40)
    rejections = np.sum(
        [[o.p_value <= 0.05 for o in sample.outcomes] for sample in samples], axis=0
    )
    assert rejections.tolist() == [row["rejections"] for row in results.rows if row["cell"] == 3]
    x, y = np.loadtxt(samples[0].to_csv().splitlines()[6:], delimiter=",").T
    assert run_test(x, y, "pearson").pvalue == pytest.approx(samples[0].outcomes[0].p_value)
