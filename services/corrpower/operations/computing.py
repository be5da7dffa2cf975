"""Computes a study in this process, on threads, with the service's own claim and commit code."""

import threading
import time
from collections.abc import Callable

from corrpower_schema.store import chunks
from corrpower_schema.store.database import SCHEDULING_LOCK, Database, lock
from corrpower_schema.store.studies import take_back
from corrpower_schema.store.tables import QUEUED, RUNNING
from corrpower_worker.execution.runner import Runner


def release_leases(database: Database, study_id: str) -> None:
    with database.write() as connection:
        take_back(connection, study_id, QUEUED, RUNNING)


def release_overdue(database: Database, study_id: str) -> None:
    with database.write() as connection:
        chunks.expire_leases(connection)
        take_back(connection, study_id, QUEUED)


def work_through(runner: Runner, study_id: str, workers: int, report: Callable[[], None]) -> None:
    """Returns once no chunk is left to take, and stops the runner."""
    errors: list[Exception] = []
    in_hand: list[chunks.Ticket] = []
    changed = threading.Condition()

    def take() -> chunks.Ticket | None:
        with changed:
            while not runner.stopping.is_set():
                if ticket := _next_ticket(runner.database, study_id):
                    in_hand.append(ticket)
                    return ticket
                if not in_hand:
                    break
                changed.wait()  # a chunk that ends a stage lets further ones go
        return None

    def work() -> None:
        try:
            while ticket := take():
                try:
                    runner.run(ticket)
                finally:
                    with changed:
                        in_hand.remove(ticket)
                        changed.notify_all()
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
            report()
            alive[0].join(max(0.5, 50 * (time.monotonic() - asked)))
    except KeyboardInterrupt:
        runner.stopping.set()
        release_leases(runner.database, study_id)
        raise
    finally:
        runner.stop()
    if errors:
        raise errors[0]


def _next_ticket(database: Database, study_id: str) -> chunks.Ticket | None:
    with database.write() as connection:
        lock(connection, SCHEDULING_LOCK)
        numbers = [row.number for row in chunks.next_pending(connection, study_id, 1)]
        queued = chunks.queue(connection, study_id, numbers)
    return chunks.Ticket.of(queued[0]) if queued else None
