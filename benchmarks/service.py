"""The service on real processes: scaling, overhead, large studies, and many worker slots."""

import signal
import statistics
import sys
import tempfile
import time
from collections import ChainMap
from contextlib import closing
from pathlib import Path

import httpx

import corrpower
from benchmarks.timing import scratch_database, show
from corrpower.inputs.sources import load_spec
from corrpower.operations.local import Studies
from corrpower.scheduler import feeding
from corrpower_schema.settings import Settings
from corrpower_schema.store.presence import SCHEDULER, WORKER, Abilities, Process, announce
from corrpower_worker.execution.broker import Broker
from corrpower_worker.execution.engine_version import ENGINE_VERSION
from corrpower_worker.execution.warm_up import compile_kernels
from tests.support.servers import eventually
from tests.support.service import Service
from tests.support.specs import NULL, study_of

KARCH = load_spec("karch", Settings()).data
MINUTES = KARCH | {"n": [20, 60], "replicates": 3000}


def timed(function, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def finish(service, spec):
    return timed(lambda: service.client.wait(service.client.submit(spec).id).raise_unless_done())


def scaling(service):
    service.start("scheduler")
    service.await_workers(service.start_worker())
    one = finish(service, MINUTES)
    service.await_workers(service.start_worker())
    two = finish(service, MINUTES)
    compile_kernels()
    with scratch_database():
        local = timed(lambda: corrpower.run(MINUTES, workers=2, progress=False))
    yield "One worker process, s", one
    yield "Two worker processes, s", two
    yield "Speed-up", one / two
    yield "The same study locally on two threads, s", local
    yield "Service over local", two / local
    huge = service.client.submit(KARCH | {"replicates": 100_000})
    eventually(lambda: service.client.status(huge.id).chunks.running == 2)
    yield "The quickstart behind a study of hours, s", finish(service, "quickstart")


def waiting_study(chunks, seconds=4):
    """Each replicate waits, and fills a chunk."""
    return {
        "n": 10,
        "replicates": chunks,
        "tests": {"name": "slow", "wait": seconds},
        "scenarios": NULL,
    }


def pretend_done(service, study_id, tests, before):
    """Marks chunks done and gives them counts, to get a large table without the computation."""
    with service.database.write() as connection:
        which = f"study = '{study_id}' AND number < {before}"
        connection.exec_driver_sql(
            f"UPDATE chunks SET state = 'done', lease_until = NULL, seconds = 4 WHERE {which}"
        )
        for test in tests:
            connection.exec_driver_sql(
                "INSERT INTO tallies SELECT study, number, %s, 0.05, "
                "repeat('x', (stop - start + 7) / 8)::bytea, "
                f"jsonb_build_object('rejections', 1, 'undefined', 0), '{{}}' "
                f"FROM chunks WHERE {which}",
                (test.key,),
            )


def large(service):
    client = service.client
    karch = client.submit(KARCH)
    pretend_done(service, karch.id, study_of(KARCH).tests, 10**9)
    yield "The full `karch` table over HTTP, s", timed(lambda: client.results(karch.id), 5)
    url, broker = (service.environment[f"CORRPOWER_{name}_URL"] for name in ("DATABASE", "BROKER"))
    settings = Settings(database_url=url, broker_url=broker)
    with Studies(settings) as studies, closing(Broker(settings)) as queue:

        def tick():
            """With eight slots to fill."""
            with service.database.write() as connection:
                connection.exec_driver_sql(
                    "UPDATE chunks SET state = 'done' WHERE state IN ('queued', 'running')"
                )
                connection.exec_driver_sql("DELETE FROM processes")
                code = connection.exec_driver_sql("SELECT code FROM studies WHERE NOT cancelled")
                able = Abilities.of(ENGINE_VERSION, dict(ChainMap(*code.scalars())))
                announce(connection, Process(WORKER, able, slots=8), 60)
            return 1000 * timed(lambda: feeding.tick(studies, queue, Process(SCHEDULER, able)))

        for chunks in (1000, 100_000, 1_000_000):
            started = time.perf_counter()
            study_id = client.submit(waiting_study(chunks)).id
            figures = [
                time.perf_counter() - started,
                1000 * timed(lambda i=study_id: client.status(i), 9),
            ]
            figures.append(statistics.median(tick() for _ in range(15)))
            pretend_done(service, study_id, [], 0.8 * chunks)
            figures.append(statistics.median(tick() for _ in range(15)))
            name = f"{chunks:,} chunks: submission s, status ms, tick ms at the start and at 80%"
            yield name, ", ".join(f"{figure:.3g}" for figure in figures)
            client.cancel(study_id)
    bomb = "a0: &a0 x\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1},' * 9}]\n" for i in range(1, 12))
    with httpx.Client(
        base_url=service.url, headers={"Authorization": f"Bearer {service.token}"}
    ) as http:
        for name, body in (
            ("an oversized", " " * 10**7),
            ("a nested", "[" * 10**6),
            ("an alias-expanding", bomb),
        ):
            yield (
                f"Refusing {name} spec, s",
                timed(lambda body=body: http.post("/studies", content=body)),
            )


def slots(service, processes=4, each=150):
    service.start("scheduler")
    module = ("-m", "benchmarks.slot_worker", str(each))
    workers = [service.start(*module, program=[sys.executable]) for _ in range(processes)]
    service.await_workers(*workers)
    study_id = service.client.submit(waiting_study(100_000, seconds=5)).id
    time.sleep(15)
    before, started = service.client.status(study_id).chunks.done, time.perf_counter()
    time.sleep(40)
    rate = (service.client.status(study_id).chunks.done - before) / (time.perf_counter() - started)
    yield f"Slots kept busy at 5 s a chunk, of {processes * each}", 5 * rate
    for worker in workers:
        worker.signal_all(signal.SIGKILL)


if __name__ == "__main__":
    for part in (large, slots, scaling):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
                service.await_api()
                show(part.__name__, ["measure", "result"], list(part(service)), 2)
