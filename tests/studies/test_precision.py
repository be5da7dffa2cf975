"""With a precision, each row stops by its own counts, wherever and however it is computed."""

import numpy as np
import pytest
from scipy import signal, stats

import corrpower
from corrpower_schema.errors import InputError
from corrpower_schema.precision import Precision
from corrpower_schema.store import chunks
from corrpower_schema.store.tables import chunks as chunks_table
from corrpower_worker.execution.engine_version import ENGINE_VERSION
from tests.support.specs import counts, precise_spec

ONE_CELL = {"n": 30, "scenarios": {"model": "bivariate", "rho": 0.5}}


def cautious_error(count, trials):
    interval = stats.binomtest(int(count), trials).proportion_ci(method="wilson")
    share = min(max(0.5, interval.low), interval.high)
    return (share * (1 - share) / trials) ** 0.5


def test_a_row_stops_at_the_first_look_that_is_precise_enough():
    whole, step = precise_spec(), Precision(0.02).step
    found, looks = corrpower.run(whole), [*range(step, 700, step), 700]
    fixed = [corrpower.run(whole | {"precision": None}, replicates=look).rows for look in looks]
    for row, *history in zip(found.rows, *fixed, strict=True):
        for expected in history:
            done, coverage = expected["replicates"], expected["coverage"]
            error = cautious_error(expected["rejections"], done)
            if coverage is not None:
                own = cautious_error(round(coverage * done), done) * (done / (done - 1)) ** 0.5
                error = max(error, own)
            if error <= 0.02 and row["kind"] == "power":
                break
        assert row == pytest.approx(expected | {"precision": 0.02, "precise": True})
        assert max(row["mcse"], row["coverage_mcse"] or 0) <= 0.02
    assert {row["replicates"] for row in found.rows if row["kind"] != "power"} == {700}
    assert len({row["replicates"] for row in found.rows}) > 2
    assert (found.partial, found.compare().partial, "PARTIAL" in repr(found)) == (False,) * 3


def test_chunks_workers_and_extensions_do_not_matter(studies, monkeypatch):
    whole = precise_spec()
    expected = counts(corrpower.run(whole | {"name": "at once"}, workers=1))
    begun = studies.submit(whole | {"replicates": 250, "n": 8, "tests": "pearson", "alpha": 0.05})
    studies.wait(begun.id)
    studies.extend(begun.id, {"replicates": 400, "alpha": 0.01})
    assert studies.wait(studies.extend(begun.id, whole).id).state == "done"
    assert counts(studies.results(begun.id)) == expected
    monkeypatch.setenv("CORRPOWER_CHUNK_SECONDS", "0.002")
    assert counts(corrpower.run(whole | {"name": "in small chunks"}, workers=3)) == expected
    with pytest.raises(InputError, match="where every rate stops"):
        studies.extend(begun.id, {"precision": 0.01})


def test_a_failed_stage_fails_the_study_and_a_retry_goes_on(studies):
    status = studies.submit(precise_spec(**ONE_CELL))
    with studies.database.write() as connection:
        connection.execute(chunks_table.update().values(claims=chunks.MAX_CLAIMS))
        first = [row.number for row in chunks.next_pending(connection, status.id, 100)]
        for ticket in map(chunks.Ticket.of, chunks.queue(connection, status.id, first)):
            assert chunks.claim(connection, ticket, ENGINE_VERSION, 60).start == 0
            chunks.fail(connection, ticket, "no luck")
    assert studies.status(status.id).state == "failed"
    assert studies.results(status.id).partial
    assert studies.wait(studies.retry(status.id).id).progress == 1


def test_a_row_that_reaches_the_ceiling_first_says_so():
    found = corrpower.run(r=[0.3, 0.9], n=40, precision=0.02, replicates=300)
    assert [(row["replicates"], row["precise"]) for row in found.rows] == [
        (300, False),
        (200, True),
    ]
    assert "1 of 2 rates reached" in repr(found)
    assert "1 rate reached" in found.report()


def test_each_alpha_keeps_its_own_replicates_in_every_view():
    both = precise_spec(**ONE_CELL, tests="spearman", alpha=[0.5, 0.01], nulls="matched")
    found, alone = corrpower.run(both), corrpower.run(both | {"alpha": 0.01})
    second = found.snapshot.only({"alpha": 0.01})
    assert found.rows[0]["replicates"] < found.rows[1]["replicates"]
    assert second.rows() == alone.rows
    assert np.array_equal(second.histogram, alone.snapshot.histogram)
    listed = found.replicates(0).groupby("alpha", sort=False).rejected.agg(["size", "sum"])
    assert listed.to_numpy().tolist() == [
        [r["replicates"], r["rejections"]] for r in found.rows[:2]
    ]


def test_solve_needs_no_precision_and_ignores_it():
    question = {"tests": "kendall", "scenarios": {"model": "bivariate", "rho": 0.7}}
    plain, precise = (
        corrpower.solve(question | more, replicates=500) for more in ({}, {"precision": 0.05})
    )
    assert precise.rows == plain.rows


@pytest.mark.parametrize("error", [0.05, 0.02, 0.01, 0.005, 0.002])
def test_stopping_biases_no_rate_by_a_fifth_of_the_precision(error):
    """Exactly: the binomial distribution of the count is carried from look to look."""
    rule = Precision(error)
    looks = range(rule.step, rule.final_look + 1, rule.step)
    totals = [{"rejections": np.arange(n + 1), "replicates": np.array(n)} for n in looks]
    stops = [rule.stopped(own, np.False_) for own in totals]
    for rate in np.geomspace(0.001, 0.5, 40):  # the rule is symmetric about one half
        step = stats.binom.pmf(np.arange(rule.step + 1), rule.step, rate)
        running, mean = np.ones(1), 0
        for look, stopped in zip(looks, stops, strict=True):
            running = signal.fftconvolve(running, step)
            mean += running[stopped] @ np.flatnonzero(stopped) / look
            running[stopped] = 0
        assert not running.any()
        assert abs(mean - rate) <= error / 5


def test_advice_that_asks_for_replicates_says_that_the_precision_stopped_them():
    tests = {"name": "pearson", "interval": "fisher"}
    study = {"n": 30, "alpha": 0.01, "tests": tests, "replicates": 20_000}
    study["scenarios"] = {"model": "bivariate", "rho": [0, 0.8]}
    advice = " ".join(corrpower.run(study, precision=0.01).compare().advice)
    assert "More replicates are needed" in advice
    assert "rho 0.8" in advice
    assert "with a smaller `precision`" in advice
    assert "replicates" not in " ".join(corrpower.run(study).compare().advice)


def test_a_power_of_one_is_not_said_to_be_without_error():
    results = corrpower.run(r=0.9, n=50, precision=0.005)
    low = stats.binomtest(1000, 1000).proportion_ci(method="wilson").low
    assert (results.rows[0]["rejections"], results.rows[0]["replicates"]) == (1000, 1000)
    bound = f"at most {np.ceil((low * (1 - low) / 1000) ** 0.5 * 1e5) / 1e5}."
    assert bound in results.table()
    assert f"rejection rates were {bound}" in results.report()
