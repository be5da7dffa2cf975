"""The worker process: a Celery task that hands each ticket to a runner."""

import logging
import os
import socket
import time
from contextlib import closing, suppress
from typing import Any

from celery import signals

from corrpower_schema.errors import UnavailableError
from corrpower_schema.settings import Settings
from corrpower_schema.store import chunks
from corrpower_schema.store.chunks import Ticket
from corrpower_schema.store.database import Database
from corrpower_worker.catalog import catalog
from corrpower_worker.execution.broker import TASK, celery_app
from corrpower_worker.execution.engine_version import check_streams
from corrpower_worker.execution.runner import Runner
from corrpower_worker.execution.warm_up import compile_kernels

log = logging.getLogger(__name__)


def run_worker(settings: Settings, concurrency: int) -> None:
    app, url = celery_app(settings), settings.database_url.get_secret_value()
    check_streams()
    # Before the fork: a child that is slow to start gets killed and replaced without end.
    compile_kernels()
    runners: list[Runner] = []

    def start_child(**_: object) -> None:
        database = Database(url, connections=1)
        runners.append(Runner(database, catalog(), settings.lease_seconds, slots=1))

    def count_chunk(study: str, chunk: int, token: int) -> None:
        try:
            runners[0].run(Ticket(study, chunk, token))
        except UnavailableError as error:
            log.warning("%s; the scheduler will send the chunk again", error)
            time.sleep(1)

    def report_death(args: Any, exception: BaseException, **_: object) -> None:
        """Runs in the parent when a child dies, which spares the wait for the lease."""
        with suppress(UnavailableError), closing(Database(url)) as db, db.write() as connection:
            chunks.fail(connection, Ticket(*args), f"the worker process died: {exception}")

    signals.worker_process_init.connect(start_child)
    signals.worker_process_shutdown.connect(lambda **_: runners[0].stop(), weak=False)
    signals.task_failure.connect(report_death)
    app.task(name=TASK)(count_chunk)
    name = f"{os.getpid()}@{socket.gethostname()}"
    options = ["--without-gossip", "--without-mingle", "--loglevel=info"]
    app.worker_main(["worker", f"--concurrency={concurrency}", f"--hostname={name}", *options])
