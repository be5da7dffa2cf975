"""Claims a chunk, computes it and commits it, while a heartbeat keeps its lease.

Local threads and Celery tasks both come through here.
"""

import logging
import threading
import time
from collections.abc import Callable

import loky
from sqlalchemy import Connection

from corrpower_schema.errors import StorageError, UnavailableError
from corrpower_schema.store import chunks
from corrpower_schema.store.chunks import Ticket
from corrpower_schema.store.database import Database
from corrpower_schema.work import Tally, Work
from corrpower_worker.catalog import FullCatalog
from corrpower_worker.execution import counting
from corrpower_worker.execution.engine_version import ENGINE_VERSION
from corrpower_worker.functions.calling import FunctionError

log = logging.getLogger(__name__)


def usable_cores() -> int:
    """Those that this process may run on, and no more than its container's CPU quota."""
    return int(loky.cpu_count())


class _AbandonedError(Exception):
    """The chunk is no longer this process's to compute."""


Count = Callable[[Work, Callable[[], None]], tuple[list[Tally], float]]
"""From a chunk's work and a checkpoint to its tallies and their CPU time."""


class Runner:
    def __init__(
        self, database: Database, catalog: FullCatalog, lease_seconds: float, attended: bool = True
    ) -> None:
        """An `attended` runner raises on a full disk. Any other waits, and shows its `trouble`."""
        self.database, self._lease_seconds, self._attended = database, lease_seconds, attended
        self._catalog = catalog
        self.trouble: str | None = None
        self.count: Count = self._count_here
        self._held: set[Ticket] = set()
        self.stopping = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
        self._heart.start()

    def run(self, ticket: Ticket) -> str | None:
        """The reason, if the chunk failed."""
        with self.database.write() as connection:
            work = chunks.claim(connection, ticket, ENGINE_VERSION, self._lease_seconds)
        if work is None:
            return None

        def checkpoint() -> None:
            if self.stopping.is_set() or ticket not in self._held:
                raise _AbandonedError

        self._held.add(ticket)
        try:
            tallies, seconds = self.count(work, checkpoint)
            self._persist(lambda connection: chunks.commit(connection, ticket, tallies, seconds))
        except _AbandonedError:
            pass
        except (StorageError, FunctionError):  # the caller is waiting, and no retry would help
            raise
        except Exception as error:
            log.info("chunk %d of study %s failed", ticket.chunk, ticket.study, exc_info=True)
            reason = f"{type(error).__name__}: {error}"[:500]
            self._persist(lambda connection: chunks.fail(connection, ticket, reason))
            return reason
        finally:
            self._held.discard(ticket)
            self.trouble = None
        return None

    def _count_here(self, work: Work, checkpoint: Callable[[], None]) -> tuple[list[Tally], float]:
        started = time.thread_time()
        return counting.count_chunk(work, self._catalog, checkpoint), time.thread_time() - started

    def _persist(self, change: Callable[[Connection], None]) -> None:
        """Outwaits a database outage, so that finished work is not computed again."""
        while True:
            try:
                with self.database.write() as connection:
                    return change(connection)
            except (UnavailableError, StorageError) as error:
                if isinstance(error, StorageError) and self._attended:
                    raise
                self.trouble = str(error)
                log.warning("%s; trying again", error)
                if self.stopping.wait(1):
                    return None

    def _beat(self) -> None:
        while not self.stopping.is_set():
            held = self._held.copy()
            try:
                if held:
                    self._held -= held - self._renew(held)
            except Exception as error:  # a heartbeat that died would cost every later chunk
                log.warning("heartbeat missed: %s", error)
            self.stopping.wait(self._lease_seconds / 6)

    def _renew(self, held: set[Ticket]) -> set[Ticket]:
        with self.database.write() as connection:
            return chunks.renew(connection, held, self._lease_seconds)

    def stop(self) -> None:
        """Abandons the chunks in hand at their next checkpoint."""
        self.stopping.set()
        self._heart.join(1)
