"""The command line and the client against a service whose parts come and go."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import httpx
import pytest

import corrpower
from corrpower_schema.errors import CorrpowerError
from tests.support.commands import printed
from tests.support.servers import eventually
from tests.support.service import CORRPOWER, Service, cli
from tests.support.specs import NULL, counts, spec


@contextmanager
def api_alone(folder):
    with Service(folder, lease_seconds=3, chunk_seconds=0.2) as service:
        service.await_api()
        yield service


@pytest.fixture
def idle_service(tmp_path):
    """For a test that starts and stops workers itself."""
    with api_alone(tmp_path) as service:
        yield service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Shared, so each test leaves every part running and no study unfinished."""
    with api_alone(tmp_path_factory.mktemp("service")) as service:
        service.start("scheduler")
        service.await_workers(service.start_worker())
        yield service


def use(service, monkeypatch):
    for name in ("CORRPOWER_URL", "CORRPOWER_TOKEN"):
        monkeypatch.setenv(name, service.environment[name])


def write(tmp_path, document):
    (tmp_path / "spec.json").write_text(json.dumps(document, indent=1))
    return tmp_path / "spec.json"


def test_a_study_says_what_it_waits_for_and_the_queue_stays_bounded(idle_service):
    service, client = idle_service, idle_service.client
    status = client.submit(spec(replicates=10**5, tests=["slow"]))
    assert status.state == "queued"
    assert [warning.split()[1] for warning in status.warnings] == ["worker", "scheduler"]
    service.start("scheduler")
    worker = service.start_worker()
    service.await_workers(worker)
    running = eventually(lambda: (s := client.status(status.id)).eta_seconds is not None and s)
    assert (running.state, running.warnings) == ("running", [])
    assert client.results(status.id).partial

    worker.kill()
    eventually(lambda: client.status(status.id).warnings)
    length = service.redis.client.llen(service.queue)
    time.sleep(2)
    assert service.redis.client.llen(service.queue) == length <= 16


def test_submit_waits_through_an_api_restart(service, tmp_path):
    path = write(tmp_path, spec(tests=["slow"], replicates=700))
    command, environment = [*CORRPOWER, "submit", path, "--wait"], os.environ | service.environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as waiting:
        study_id = waiting.stdout.readline().strip()
        service.api.stop(signal.SIGKILL)
        time.sleep(0.5)
        service.api.start()
        assert waiting.wait(120) == 0
    assert service.client.status(study_id).state == "done"


def test_every_command_works_on_the_service(service, tmp_path):
    def run(*arguments):
        result = cli(*arguments, **service.environment)
        assert result.returncode == 0, result.stderr
        return result.stdout

    study_id = run("submit", write(tmp_path, spec()), "--wait").strip()
    assert "done, 100%" in run("extend", study_id, write(tmp_path, {"n": 12}), "--wait")
    assert counts(service.client.results(study_id)) == counts(corrpower.run(spec(n=[8, 12, 30])))
    assert "Type I error at alpha 0.05" in run("table", study_id)
    assert run("table", study_id, "--format", "csv") == service.client.results(study_id).table(
        "csv"
    )
    assert json.loads(run("status", study_id, "--json"))["progress"] == 1
    assert study_id in run("list")
    local = corrpower.run(spec(n=[8, 12, 30]))
    assert run("compare", study_id) == f"{local.compare()}\n"
    assert "# dcor: statistic" in run("sample", study_id, "--cell", 1, "--replicate", 7)
    assert "Share of positive values" in run("distributions", study_id)
    run("report", study_id, "-o", tmp_path / "report.html")
    assert local.compare().advice[0] in (tmp_path / "report.html").read_text()
    run("delete", study_id)
    gone = cli("status", study_id, **service.environment)
    assert (gone.returncode, "no study has the id" in gone.stderr) == (2, True)


def test_the_servers_complaint_gets_its_line_in_the_users_file(service, tmp_path):
    (tmp_path / "bad.yaml").write_text(
        "n: 9\ntests: [pearson]\nscenarios:\n- model: bivariate\n  rho: 2"
    )
    result = cli("submit", tmp_path / "bad.yaml", **service.environment)
    assert result.returncode == 2
    assert result.stderr == "error: line 5, scenarios[0].rho: must be less than 1, got 2\n"


def test_solve_and_pilot_data_work_on_the_service(service, tmp_path):
    (tmp_path / "pilot.csv").write_text("score\n1\n1\n2\n3\n3\n5\n")
    margin = {"file": "pilot.csv", "column": "score"}
    scenario = {"model": "bivariate", "rho": 0.7, "distribution": margin}
    path = write(tmp_path, {"tests": "spearman", "replicates": 500, "scenarios": scenario})
    before = service.client.list().total
    remote = cli("solve", path, "--format", "csv", **service.environment)
    assert remote.stdout == corrpower.solve(path).to_csv(), remote.stderr
    assert service.client.list().total == before


def test_a_wrong_token_is_named(service):
    with (
        corrpower.Client(service.url, "wrong") as client,
        pytest.raises(CorrpowerError, match="token"),
    ):
        client.list()


def test_retry_revives_a_failed_chunk(idle_service, monkeypatch):
    service, client = idle_service, idle_service.client
    use(service, monkeypatch)
    service.start("scheduler")
    worker = service.start_worker()
    failed = client.wait(client.submit(spec(n=13, tests="crash", scenarios=NULL)).id)
    assert failed.state == "failed"
    assert worker.stop(signal.SIGTERM) == 0
    service.await_workers(service.start_worker(CRASH_IS_MENDED="1"))
    assert "done, 100%" in printed("retry", failed.id, "--wait")


def test_a_cancelled_study_is_taken_up_again(service, monkeypatch):
    expected = counts(corrpower.run(spec(tests={"name": "pearson", "label": "slow"})))
    use(service, monkeypatch)
    study_id = service.client.submit(spec(tests="slow")).id
    assert "cancelled" in printed("cancel", study_id)
    assert service.client.results(study_id).partial
    assert "done, 100%" in printed("retry", study_id, "--wait")
    assert counts(service.client.results(study_id)) == expected


def test_the_api_answers_503_while_the_database_is_down(service):
    headers = {"Authorization": f"Bearer {service.token}"}
    with service.postgres.down():
        for path in ("/healthz", "/studies"):
            response = httpx.get(service.url + path, headers=headers)
            assert response.status_code == 503
            assert response.json() == {"detail": "the database is unavailable"}
    service.await_api()
