"""One suite of operations, on the local database and through the HTTP client."""

import pytest
from scipy import stats

import corrpower
from tests.support.service import Service
from tests.support.specs import NULL, counts, spec, with_intervals


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("operations")) as service:
        service.start("scheduler")
        service.await_workers(service.start_worker())
        service.await_api()
        yield service


@pytest.fixture(params=["local", "http"])
def lab(request, monkeypatch):
    if request.param == "http":
        service = request.getfixturevalue("service")
        monkeypatch.setenv("CORRPOWER_URL", service.url)
        monkeypatch.setenv("CORRPOWER_TOKEN", service.token)
    with corrpower.connect() as lab:
        assert isinstance(lab, corrpower.Client) == (request.param == "http")
        yield lab


def finished(lab, document):
    status = lab.wait(lab.submit(document).id)
    assert status.state == "done"
    return status.id


def test_a_study_gives_the_results_of_a_run(lab):
    document, seen = spec(alpha=[0.05, 0.01]), []
    study_id = lab.submit(document).id
    assert lab.wait(study_id, seen.append) == seen[-1] == lab.status(study_id)
    ours, theirs = lab.results(study_id), corrpower.run(document | {"name": "run"})
    assert ours.rows == theirs.rows
    assert ours.compare(alpha=0.01) == theirs.compare(alpha=0.01)
    assert lab.comparison(study_id, "dcor", 0.01) == theirs.compare("dcor", alpha=0.01)
    assert ours.distributions().equals(theirs.distributions())


def test_intervals_other_nulls_and_formulas_give_the_results_of_a_run(lab):
    ours, theirs = lab.results(finished(lab, with_intervals())), corrpower.run(with_intervals())
    assert ours.rows == [pytest.approx(row) for row in theirs.rows]
    assert ours.replicate_rows(1) == theirs.replicate_rows(1)


def test_check_stores_nothing(lab):
    before = lab.list().total
    found = corrpower.check(spec(), replicates=1000)
    assert (found.scenarios, found.cells, found.replicates) == (2, 4, 1000)
    assert found.tests == spec()["tests"]
    assert (
        0
        < lab.check(spec(), quick=True).cpu_seconds
        < lab.check(found.spec, quick=True).cpu_seconds
    )
    assert lab.list().total == before


def test_a_spec_without_n_passes_the_check_but_cannot_be_submitted(lab):
    found = lab.check("examples/sample-size.yaml")
    assert (found.scenarios, found.cells, found.cpu_seconds) == (2, 0, None)
    with pytest.raises(corrpower.InputError, match="n: this key is required"):
        lab.submit("examples/sample-size.yaml")


@pytest.mark.parametrize("operation", ["check", "submit"])
def test_a_mistake_has_its_line(lab, operation, tmp_path):
    (tmp_path / "bad.yaml").write_text(
        "n: 9\ntests: pearson\nscenarios:\n- model: bivariate\n  rho: 2"
    )
    with pytest.raises(corrpower.InputError) as caught:
        getattr(lab, operation)(tmp_path / "bad.yaml")
    assert [(p.line, p.path) for p in caught.value.problems] == [(5, "scenarios[0].rho")]


def test_one_key_makes_one_study(lab):
    first = lab.submit(spec(), "once")
    assert lab.submit(spec(), "once").id == first.id == lab.list(1).studies[0].id
    with pytest.raises(corrpower.ConflictError):
        lab.submit(spec(seed=2), "once")


def test_cancel_retry_and_delete(lab):
    study_id = lab.submit(spec(replicates=10**8)).id
    assert lab.cancel(study_id).state == lab.wait(study_id).state == "cancelled"
    assert lab.results(study_id, details=()).partial
    assert not lab.retry(study_id).finished
    lab.delete(study_id)
    for operation in (lab.status, lab.wait, lab.results, lab.cancel, lab.retry, lab.delete):
        with pytest.raises(corrpower.UnknownStudyError):
            operation(study_id)


def test_results_stay_as_they_were_read(lab):
    study_id = finished(lab, spec())
    results, expected = lab.results(study_id), corrpower.run(spec(name="run"))
    lab.wait(lab.extend(study_id, {"replicates": 500, "tests": "xi"}).id)
    whole = spec(replicates=500, tests=[*spec()["tests"], "xi"])
    assert counts(lab.results(study_id)) == counts(corrpower.run(whole))
    lab.delete(study_id)
    assert (results.rows, results.compare()) == (expected.rows, expected.compare())
    assert len(results.plot().axes[0].lines) == 4


def test_a_filter_narrows_what_is_read(lab):
    study_id = finished(lab, spec(alpha=[0.05, 0.01]))
    where = {"n": 30, "test": ["dcor", "pearson"], "alpha": 0.01, "kind": "power"}
    narrow = lab.results(study_id, where)
    assert narrow.snapshot.totals["replicates"].shape == (1, 2, 1)
    assert narrow.rows == lab.results(study_id).snapshot.rows(where)
    assert [(row["rho"], row["test"]) for row in narrow.rows] == [(0.5, "pearson"), (0.5, "dcor")]
    with pytest.raises(corrpower.InputError, match="no row has n = 9"):
        lab.results(study_id, {"n": 9})


def test_a_filter_on_kind_reaches_every_view(lab):
    power = lab.results(finished(lab, spec()), {"kind": "power"})
    assert set(power.distributions().rho) == {0.5}
    with pytest.raises(corrpower.InputError, match="no row has kind"):
        power.table(where={"kind": "type_i_error"})


def test_wrong_arguments_are_input_errors(lab):
    status = lab.submit(spec(), "")
    assert lab.submit(spec(), "").id != status.id
    for operation, *arguments in [
        (lab.results, status.id, "n=10"),
        (lab.results, status.id, None, ["all"]),
        (lab.results, status),
        (lab.cancel, status),
        (lab.sample, status.id, 0, 1.5),
        (lab.list, 10**20),
    ]:
        with pytest.raises(corrpower.InputError):
            operation(*arguments)


def test_a_sample_can_be_checked_elsewhere(lab):
    sample = lab.sample(finished(lab, spec(scenarios=NULL)), 1, 299)
    assert sample.outcomes[0].p_value == pytest.approx(stats.pearsonr(sample.x, sample.y).pvalue)


def test_a_search_is_stored_once_and_can_be_cancelled(lab):
    document = {"tests": "hhg", "scenarios": NULL | {"rho": 0.1}}
    listed, status = lab.list().total, lab.start_search(document, corrpower.Goal())
    assert (status.state, status.solutions, lab.list().total) == ("running", [None], listed)
    assert lab.start_search(document, corrpower.Goal()).id == status.id
    lab.delete_search(status.id)
    with pytest.raises(corrpower.UnknownStudyError, match="cancelled"):
        lab.search(status.id)


def test_solve_goes_where_connect_does(lab, local_database, tmp_path):
    document = {"tests": "spearman", "replicates": 200, "scenarios": NULL | {"rho": 0.8}}
    assert 10 <= corrpower.solve(document).rows[0]["n"] <= 14
    assert (tmp_path / "studies.sqlite3").exists() != isinstance(lab, corrpower.Client)
