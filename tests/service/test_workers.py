"""Workers of every kind, and what a study's status says when they are held up."""

import shutil
import signal
import sys
from contextlib import closing

import httpx
import pytest

import corrpower
from tests.support.servers import PgBouncer, eventually, free_port
from tests.support.service import PLUGINS, Service
from tests.support.specs import NULL, counts, precise_spec, spec


def after(statements):
    """The `corrpower` command, run after some Python."""
    return [sys.executable, "-c", f"{statements}; from corrpower.cli import main; main()"]


SPAWNING = after("import billiard; billiard.set_start_method('spawn')")
NEXT_ENGINE = after("import corrpower_worker.execution.engine_version as v; v.ENGINE_VERSION += 1")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """With one worker, which spawns its child and has no plug-in."""
    with Service(tmp_path_factory.mktemp("service"), lease_seconds=4, chunk_seconds=0.2) as service:
        elsewhere = {"CELERY_BROKER_URL": f"redis://127.0.0.1:{free_port()}/0"}
        service.start("scheduler", **elsewhere)
        options = {"program": SPAWNING, "PYTHONPATH": "", **elsewhere}
        service.plain = service.start("worker", "--concurrency", 1, **options)
        service.await_api()
        service.await_workers(service.plain)
        yield service


def await_warning(service, study_id, words):
    eventually(lambda: words in "\n".join(service.client.status(study_id).warnings))


def assert_exact(service, study_id, document):
    eventually(lambda: service.client.status(study_id).state == "done")
    assert counts(service.client.results(study_id)) == counts(corrpower.run(document))


def test_a_spawned_worker_computes_whatever_celerys_own_variables_say(service):
    assert_exact(service, service.client.submit(spec()).id, spec())
    assert any("spawn_main" in " ".join(child.cmdline()) for child in service.plain.children())


def test_rows_stop_where_they_do_locally(service):
    assert_exact(service, service.client.submit(precise_spec()).id, precise_spec())


def test_work_goes_only_to_a_worker_that_can_do_it(service, tmp_path):
    edited = shutil.copytree(PLUGINS["PYTHONPATH"], tmp_path / "plugins")
    with (edited / "unruly_tests.py").open("a") as source:
        source.write("# edited\n")
    others = [service.start_worker(PYTHONPATH=str(edited))]
    others.append(service.start("worker", "--concurrency", 1, program=NEXT_ENGINE))
    study_id = service.client.submit(spec(tests="slow")).id
    for words in ("no plug-in test slow", "other code for the plug-in", "it has engine version"):
        await_warning(service, study_id, words)
    status = service.client.status(study_id)
    assert status.warnings[0].startswith("no worker that can run it is alive")
    assert (status.state, status.chunks.queued) == ("queued", 0)

    able = service.start_worker()
    assert_exact(service, study_id, spec(tests={"name": "pearson", "label": "slow"}))
    assert not any(study_id in worker.log.read_text() for worker in (service.plain, *others))
    assert service.query("SELECT max(claims) FROM chunks WHERE study = :s", s=study_id) == [(1,)]
    for worker in (able, *others):
        assert worker.stop(signal.SIGTERM) == 0


def test_flower_shows_why_a_chunk_failed(service):
    port, login = free_port(), ("corrpower", service.token)
    flower, worker = service.start("flower", "--port", port), service.start_worker()

    def ask(path):
        return httpx.get(f"http://127.0.0.1:{port}/api/{path}", auth=login).json()

    eventually(lambda: len(ask("workers?status=1")) >= 2, ignoring=httpx.HTTPError)
    study_id = service.client.submit(spec(n=13, tests="crash", scenarios=NULL)).id
    task, *_ = eventually(lambda: ask("tasks?state=FAILURE")).values()
    assert study_id in task["args"]
    assert "ZeroDivisionError: thirteen" in task["exception"]
    service.client.delete(study_id)
    flower.kill()
    assert worker.stop(signal.SIGTERM) == 0


def test_status_names_redis_while_it_is_down(service):
    service.redis.process.kill()
    study_id = service.client.submit(spec(seed=2)).id

    def held_up():
        warnings = service.client.status(study_id).warnings
        return [w.split()[1] for w in warnings if "is held up: Redis is unavailable" in w]

    eventually(lambda: held_up() == ["scheduler", "worker"])
    assert not any("is alive" in warning for warning in service.client.status(study_id).warnings)
    service.redis.restart()
    assert_exact(service, study_id, spec(seed=2))


def test_status_names_a_full_disk_and_the_results_wait_for_room(service):
    with service.database.write() as connection:
        connection.exec_driver_sql(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN RAISE disk_full; END';"
            "CREATE TRIGGER no_room BEFORE INSERT ON tallies EXECUTE FUNCTION no_room()"
        )
    study_id = service.client.submit(spec(seed=3)).id
    await_warning(service, study_id, "disk is full")
    with service.database.write() as connection:
        connection.exec_driver_sql("DROP TRIGGER no_room ON tallies")
    assert_exact(service, study_id, spec(seed=3))


@pytest.mark.skipif(not PgBouncer.program(), reason="PgBouncer is not installed")
def test_through_pgbouncer_there_can_be_more_slots_than_connections(tmp_path):
    with Service(tmp_path, chunk_seconds=0.1) as service:
        postgres = service.postgres
        postgres.execute(f"CREATE ROLE few LOGIN CONNECTION LIMIT 4 PASSWORD '{postgres.password}'")
        postgres.new_database("few", "OWNER few")
        with closing(PgBouncer(postgres, "few", pool_size=3)) as pooler:
            service.api.kill()
            service.environment["CORRPOWER_DATABASE_URL"] = pooler.url
            service.start("api", "--port", service.port)
            service.start("scheduler")
            service.await_api()
            service.await_workers(service.start_worker(12))
            waits = service.client.submit(spec(tests={"name": "slow", "wait": 1})).id
            eventually(lambda: service.client.status(waits).chunks.running == 12)
            service.client.delete(waits)
            study_id = service.client.submit(spec(replicates=3000, tests="slow")).id
            same = spec(replicates=3000, tests={"name": "pearson", "label": "slow"})
            assert_exact(service, study_id, same)
            assert not any("Traceback" in process.log.read_text() for process in service.processes)
