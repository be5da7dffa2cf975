"""Scheduler and workers in one, on this process's threads and without a queue."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from corrpower.operations.computing import release_leases
from corrpower.operations.local import Studies
from corrpower.scheduler.advancing import advance_searches
from corrpower_schema.errors import CorrpowerError
from corrpower_schema.settings import BRIEF_CHUNK_SECONDS
from corrpower_schema.store import chunks, dispatch, presence
from corrpower_schema.store.database import SCHEDULING_LOCK, lock
from corrpower_worker.execution.engine_version import ENGINE_VERSION, check_streams
from corrpower_worker.execution.runner import Runner

log = logging.getLogger(__name__)

_BRISK_SECONDS, _IDLE_SECONDS = 0.015, 0.08


@contextmanager
def computing_everything(studies: Studies, workers: int) -> Iterator[None]:
    """Meanwhile, searches advance and unfinished studies take turns."""
    check_streams()
    crew = _Crew(studies, workers)
    # Daemons, because a thread that is compiling cannot be stopped, and Ctrl-C must not wait.
    feeder = threading.Thread(target=crew.feed, daemon=True)
    feeder.start()
    signals = (crew.runner.stopping, crew.searching)
    threading.Thread(target=advance_searches, args=(studies, *signals), daemon=True).start()
    try:
        yield
    finally:
        crew.runner.stop()
        feeder.join(2)
        with suppress(CorrpowerError):
            crew.leave()


class _Crew:
    def __init__(self, studies: Studies, workers: int) -> None:
        self._database, self._workers = studies.database, workers
        self._lease = studies.settings.lease_seconds
        self.runner = Runner(self._database, studies.catalog, self._lease, attended=False)
        self.searching, self._freed = threading.Event(), threading.Event()
        self._abilities = presence.Abilities.of(ENGINE_VERSION, studies.catalog.plugins())
        # With no slots, so that a real scheduler on this database queues nothing for it.
        roles = (presence.WORKER, presence.SCHEDULER)
        self._roles = [presence.Process(role, self._abilities) for role in roles]
        self._in_hand: set[chunks.Ticket] = set()
        self._announce()

    def feed(self) -> None:
        announced = time.monotonic()
        while not self.runner.stopping.is_set():
            self._freed.clear()
            try:
                if time.monotonic() - announced > self._lease / 6:
                    self._announce()
                    announced = time.monotonic()
                while not self.runner.stopping.is_set() and (ticket := self._next_ticket()):
                    self._in_hand.add(ticket)
                    threading.Thread(target=self._run, args=(ticket,), daemon=True).start()
            except Exception as error:  # if this thread died, nothing would be computed again
                log.warning("%s; trying again", error)
                self.runner.stopping.wait(1)
            self._freed.wait(_BRISK_SECONDS if self.searching.is_set() else _IDLE_SECONDS)

    def _announce(self) -> None:
        with self._database.write() as connection:
            lock(connection, SCHEDULING_LOCK)
            for role in self._roles:
                presence.announce(connection, role, self._lease)
            chunks.expire_leases(connection)
            dispatch.take_back_deserted(connection, presence.crews(connection), self._lease / 6)

    def _next_ticket(self) -> chunks.Ticket | None:
        """As many threads again take only brief chunks, so a question waits for no long one."""
        if (busy := len(self._in_hand)) >= 2 * self._workers:
            return None
        with self._database.write() as connection:
            lock(connection, SCHEDULING_LOCK)
            longest = math.inf if busy < self._workers else 2 * BRIEF_CHUNK_SECONDS
            chunk = dispatch.next_in_turn(connection, self._abilities, longest)
        return chunks.Ticket.of(chunk) if chunk else None

    def _run(self, ticket: chunks.Ticket) -> None:
        try:
            self.runner.run(ticket)
        except CorrpowerError as error:
            log.warning("%s", error)
        finally:
            if not self.runner.stopping.is_set():  # or else `leave` has to give it back
                self._in_hand.discard(ticket)
            self._freed.set()

    def leave(self) -> None:
        for study_id in {ticket.study for ticket in self._in_hand.copy()}:
            release_leases(self._database, study_id)
        with self._database.write() as connection:
            for role in self._roles:
                presence.withdraw(connection, role.id)
