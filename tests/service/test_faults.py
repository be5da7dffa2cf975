"""Whatever fails, every chunk is counted exactly once."""

import random
import signal
import time
from collections import Counter

import pytest

import corrpower
from corrpower_schema.errors import CorrpowerError
from tests.support.servers import eventually
from tests.support.service import Service
from tests.support.specs import NULL, counts, spec

LEASE = 2
REAL = ["kendall", "dcor", "hhg"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with Service(folder, lease_seconds=LEASE, chunk_seconds=0.25) as service:
        service.scheduler = service.start("scheduler")
        service.workers = [service.start_worker(), service.start_worker(2)]
        service.await_api()
        yield service


@pytest.fixture(autouse=True)
def _healthy(service):
    service.await_api()
    service.await_workers(*service.workers)


def submit(service, seed, replicates=1500):
    """A study that spends most of its time waiting, and so leaves the processor to the test."""
    document = spec(seed=seed, replicates=replicates, tests=["slow", *REAL])
    return service.client.submit(document).id


def assert_exact(service, study_id, seed, replicates=1500):
    assert eventually(lambda: finished(service, study_id), 600, CorrpowerError).state == "done"
    tests = [{"name": "pearson", "label": "slow"}, *REAL]
    local = corrpower.run(spec(seed=seed, replicates=replicates, tests=tests))
    assert counts(service.client.results(study_id)) == counts(local)


def finished(service, study_id):
    status = service.client.status(study_id)
    return status.finished and status


def await_busy(service, study_id, slots=3):
    eventually(lambda: service.client.status(study_id).chunks.running >= slots)


def kill_a_pool_child(service, chance):
    chance.choice(eventually(chance.choice(service.workers).children)).kill()


def kill_a_worker(service, chance):
    worker = chance.choice(service.workers)
    worker.kill()
    worker.start()


def terminate_a_worker(service, chance):
    worker = chance.choice(service.workers)
    assert worker.stop(signal.SIGTERM) == 0
    worker.start()


def freeze_a_worker_past_its_lease(service, chance):
    worker = chance.choice(service.workers)
    worker.signal_all(signal.SIGSTOP)
    time.sleep(1.5 * LEASE)
    worker.signal_all(signal.SIGCONT)


def kill_the_scheduler(service, chance):
    service.scheduler.kill()
    service.scheduler.start()


def kill_the_api(service, chance):
    service.api.kill()
    service.api.start()


def flush_redis(service, chance):
    service.redis.client.flushall()


def restart_redis(service, chance):
    service.redis.restart(after=chance.random())


def restart_postgres(service, chance):
    with service.postgres.down():
        time.sleep(1.5 * LEASE * chance.random())


def double_messages(service, chance):
    for _ in range(10):
        if message := service.redis.client.lindex(service.queue, -1):
            service.redis.client.rpush(service.queue, message)
        time.sleep(0.05)


def drop_messages(service, chance):
    for _ in range(10):
        service.redis.client.rpop(service.queue)
        time.sleep(0.05)


FAULTS = [
    kill_a_pool_child,
    kill_a_worker,
    terminate_a_worker,
    freeze_a_worker_past_its_lease,
    kill_the_scheduler,
    kill_the_api,
    flush_redis,
    restart_redis,
    restart_postgres,
    double_messages,
    drop_messages,
]
# A new Python process takes seconds of CPU, so the soak draws these less often.
COSTLY = {kill_a_worker, terminate_a_worker, kill_the_scheduler, kill_the_api}


def test_a_search_outlives_its_caller_its_scheduler_and_its_workers(service):
    caller = service.start("solve", "--r", 0.6, "--tests", "slow", "--replicates", 1000)
    for fault in (lambda *_: caller.kill(), kill_the_scheduler, kill_a_worker):
        ((revision,),) = eventually(lambda: service.query("SELECT revision FROM searches"))
        eventually(lambda: service.query("SELECT 1 FROM chunks WHERE state = 'running'"))
        fault(service, random.Random(1))
    eventually(lambda: service.query("SELECT 1 FROM searches WHERE state = 'done'"), 300)
    assert service.query("SELECT revision FROM searches")[0].revision > revision
    assert not service.query("SELECT 1 FROM studies WHERE search IS NOT NULL")
    found = corrpower.solve(r=0.6, tests="slow", replicates=1000, client=service.client)
    assert found.rows[0]["n_low"] <= 19 <= found.rows[0]["n_high"]


@pytest.mark.parametrize("fault", FAULTS)
def test_counts_survive(service, fault):
    seed = FAULTS.index(fault)
    study_id = submit(service, seed)
    await_busy(service, study_id)
    fault(service, random.Random(seed))
    assert_exact(service, study_id, seed)


def test_two_schedulers_send_each_chunk_once(service):
    second = service.start("scheduler")
    eventually(lambda: "started" in second.log.read_text())
    study_id = submit(service, 20)
    assert_exact(service, study_id, 20)
    assert second.stop(signal.SIGTERM) == 0
    assert service.query("SELECT max(token) FROM chunks WHERE study = :s", s=study_id) == [(1,)]


@pytest.fixture
def huge(service):
    document = spec(replicates=10**6, tests=["slow"])
    study_id = service.client.submit(document).id
    await_busy(service, study_id)
    yield study_id
    service.client.delete(study_id)


def test_lost_messages_are_noticed_while_a_huge_study_keeps_the_queue_full(service, huge):
    study_id = submit(service, 21, replicates=500)
    dropped = set()
    while len(dropped) < 3:
        for message in service.redis.client.lrange(service.queue, 0, -1):
            if study_id.encode() in message and service.redis.client.lrem(
                service.queue, 1, message
            ):
                dropped.add(message)
        time.sleep(0.02)
    double_messages(service, None)
    assert_exact(service, study_id, 21, replicates=500)
    assert service.client.status(huge).progress < 0.05


def test_no_chunk_starts_after_a_cancel_and_retry_goes_on(service, huge):
    def claims():
        return service.query("SELECT sum(claims) FROM chunks WHERE study = :s", s=huge)

    assert service.client.cancel(huge).state == "cancelled"
    before = claims()
    time.sleep(1.5)
    assert claims() == before
    service.client.retry(huge)
    await_busy(service, huge)


@pytest.mark.parametrize(("how", "reason"), [("raise", "thirteen"), ("die", "SIGKILL")])
def test_a_chunk_that_always_crashes_fails_and_the_others_finish(service, how, reason):
    document = spec(n=[13, 14, 15], tests=[{"name": "crash", "how": how}], scenarios=[NULL])
    status = service.client.wait(service.client.submit(document).id)
    assert (status.state, status.chunks.failed, status.chunks.done) == ("failed", 1, 2)
    eventually(lambda: reason in service.client.status(status.id).errors[0].error)
    results = service.client.results(status.id)
    assert results.partial
    assert [row["replicates"] for row in results.rows] == [0, 300, 300]


def test_soak(service, request):
    """Faults in a seeded random order, each while earlier ones may still be healing."""
    chance, remaining, seed = random.Random(2027), request.config.getoption("--soak"), 100
    injected = Counter()
    while remaining:
        seed += 1
        service.await_api()
        study_id = submit(service, seed, replicates=4000)
        while remaining and not _is_done(service, study_id):
            time.sleep(chance.random())
            (fault,) = chance.choices(FAULTS, [1 if f in COSTLY else 4 for f in FAULTS])
            if fault in (terminate_a_worker, kill_a_pool_child):
                service.await_workers(*service.workers)
            fault(service, chance)
            injected[fault.__name__] += 1
            remaining -= 1
        assert_exact(service, study_id, seed, replicates=4000)
        print(f"{seed - 100} studies stayed exact through {injected.total()} faults", flush=True)
    print(dict(injected))


def _is_done(service, study_id):
    left = "SELECT count(*) FROM chunks WHERE study = :s AND state NOT IN ('done', 'failed')"
    return service.query(left, s=study_id) == [(0,)]


def test_no_log_holds_a_secret(service):
    logs = "".join(process.log.read_text() for process in service.processes)
    assert "ready" in logs
    for secret in (service.token, service.postgres.password, service.redis.password):
        assert secret not in logs
