"""The worker process: a Celery task that hands each ticket to a runner.

A child that is spawned, as on macOS, inherits only the environment and Celery's configuration. It
imports this module, so the task and the signals' receivers stand at its top level.
"""

import os
import socket
import time
from contextlib import closing, suppress
from functools import cache
from typing import Any

from celery import current_app, shared_task, signals
from celery.exceptions import WorkerLostError

from corrpower_schema.errors import CorrpowerError
from corrpower_schema.settings import Settings
from corrpower_schema.store import chunks
from corrpower_schema.store.chunks import Ticket
from corrpower_schema.store.database import Database
from corrpower_schema.store.presence import Abilities
from corrpower_worker.execution.broker import TASK, celery_app
from corrpower_worker.execution.engine_version import check_streams
from corrpower_worker.execution.slot import Slot, installed_abilities
from corrpower_worker.execution.warm_up import compile_kernels


def run_worker(concurrency: int) -> None:
    app, abilities = celery_app(Settings.from_environment()), installed_abilities()
    _database().close()  # a bad URL is reported here, not by child after child
    check_streams()
    # Once for all children, which inherit the kernels or find them in the cache.
    compile_kernels()
    app.conf.update(
        include=[__name__],
        task_default_queue=abilities.queue,
        abilities=(abilities.engine_version, dict(abilities.plugins)),
        # A child that is slower than this to start gets killed and replaced without end.
        worker_proc_alive_timeout=300,
    )
    app.set_current()
    name = f"{os.getpid()}@{socket.gethostname()}"
    options = ["--without-gossip", "--without-mingle", "--loglevel=info"]
    app.worker_main(["worker", f"--concurrency={concurrency}", f"--hostname={name}", *options])


def _database() -> Database:
    return Database(Settings.from_environment().database_url.get_secret_value())


@cache
def _slot() -> Slot:
    return Slot(Settings.from_environment(), Abilities.of(*current_app.conf.abilities))


def _count_chunk(study: str, chunk: int, token: int) -> None:
    """Raises only so that Flower shows it. What happens to the chunk is up to the database."""
    try:
        reason = _slot().runner.run(Ticket(study, chunk, token))
    except CorrpowerError:
        time.sleep(1)  # or this worker would use up the messages that others could act on
        raise
    if reason:
        raise CorrpowerError(reason)


def _report_death(args: Any, exception: BaseException, **_: object) -> None:
    """Runs in the parent when a child dies, which spares the wait for the lease."""
    if isinstance(exception, WorkerLostError):
        with suppress(CorrpowerError), closing(_database()) as db, db.write() as connection:
            chunks.fail(connection, Ticket(*args), f"the worker process died: {exception}")


shared_task(name=TASK, throws=(CorrpowerError,))(_count_chunk)
signals.worker_process_init.connect(lambda **_: _slot(), weak=False)
signals.worker_process_shutdown.connect(lambda **_: _slot().close(), weak=False)
signals.task_failure.connect(_report_death)
