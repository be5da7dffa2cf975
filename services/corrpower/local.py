"""Runs a study in this process, on threads, with the service's own claim and commit code."""

import threading
import time

from corrpower.progress import Watcher, progress_display
from corrpower.results import Results
from corrpower.sources import SpecSource
from corrpower.studies import Studies, prepare
from corrpower_schema.database import SCHEDULING_LOCK, lock
from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings
from corrpower_schema.status import StudyStatus
from corrpower_schema.store import chunks
from corrpower_schema.store.studies import take_back
from corrpower_schema.tables import QUEUED, RUNNING
from corrpower_worker.engine_version import check_streams
from corrpower_worker.runner import Runner, usable_cores


def run(
    spec: SpecSource,
    *,
    replicates: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> Results:
    """Runs a study here, on all cores. `spec` is a path, the name of a preset, or a dict.

    Counts are stored as they arrive, so the same spec again resumes, or returns at once.
    """
    settings = Settings.from_environment()
    study, plan = prepare(spec, settings, replicates=replicates, seed=seed)
    with Studies(settings) as studies:
        status = studies.find_or_create(study, plan)
        with progress_display(progress) as watch:
            compute(studies, status.id, workers, watch).raise_unless_done()
        return studies.results(status.id)


def compute(studies: Studies, study_id: str, workers: int | None, watch: Watcher) -> StudyStatus:
    """Computes what the study lacks, and returns once it is done, has failed or is cancelled."""
    if workers is not None and not 1 <= workers <= 1024:
        raise InputError(f"must be from 1 to 1024, got {workers}", "workers")
    status = studies.status(study_id)
    if status.state != "done":
        check_streams()
        status = studies.retry(study_id)
        # A run that was killed has left leases behind. If its owner lives, a repeat is harmless.
        _take_back(studies, study_id)
    while not status.finished:
        _work_through(studies, study_id, workers or usable_cores(), watch)
        if not (status := studies.status(study_id)).finished:
            time.sleep(0.5)  # another process holds the last chunks
            with studies.database.write() as connection:
                chunks.expire_leases(connection)
                take_back(connection, study_id, QUEUED)
    return status


def _take_back(studies: Studies, study_id: str) -> None:
    with studies.database.write() as connection:
        take_back(connection, study_id, QUEUED, RUNNING)


def _work_through(studies: Studies, study_id: str, workers: int, watch: Watcher) -> None:
    runner = Runner(studies.database, studies.settings.lease_seconds)
    errors: list[Exception] = []

    def work() -> None:
        try:
            while not runner.stopping.is_set() and (ticket := _next_ticket(studies, study_id)):
                runner.run(ticket)
        except Exception as error:
            errors.append(error)
            runner.stopping.set()

    # Daemons, because a thread that is compiling cannot be stopped, and Ctrl-C must not wait.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(workers)]
    try:
        for thread in threads:
            thread.start()
        while alive := [thread for thread in threads if thread.is_alive()]:
            asked = time.monotonic()
            watch(studies.status(study_id).model_copy(update={"warnings": []}))
            alive[0].join(max(0.5, 50 * (time.monotonic() - asked)))
    except KeyboardInterrupt:
        runner.stopping.set()
        _take_back(studies, study_id)
        raise
    finally:
        runner.stop()
    if errors:
        raise errors[0]


def _next_ticket(studies: Studies, study_id: str) -> chunks.Ticket | None:
    with studies.database.write() as connection:
        lock(connection, SCHEDULING_LOCK)
        numbers = [row.number for row in chunks.next_pending(connection, study_id, 1)]
        queued = chunks.queue(connection, study_id, numbers)
    return chunks.Ticket.of(queued[0]) if queued else None
