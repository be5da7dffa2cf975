"""Feeds the queue from the database. Any number of schedulers may run; one ticks at a time."""

import logging
import signal
import threading
from contextlib import closing, suppress
from dataclasses import replace

from corrpower.operations.local import Studies
from corrpower.scheduler.advancing import BRISK_SECONDS, advance_searches
from corrpower_schema.errors import CorrpowerError, StorageError, UnavailableError
from corrpower_schema.settings import Settings
from corrpower_schema.store import chunks, presence
from corrpower_schema.store.database import SCHEDULING_LOCK, try_lock
from corrpower_schema.store.dispatch import dispatch
from corrpower_worker.execution.broker import Broker
from corrpower_worker.execution.engine_version import ENGINE_VERSION

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2


def run_scheduler(settings: Settings) -> None:
    stopping = threading.Event()
    me = presence.Process(presence.SCHEDULER, presence.Abilities(ENGINE_VERSION))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with Studies(settings) as studies, closing(Broker(settings)) as broker:
        log.info("scheduler started")
        searching = threading.Event()
        threading.Thread(
            target=advance_searches, args=(studies, stopping, searching), daemon=True
        ).start()
        while not stopping.is_set():
            if searching.wait(TICK_SECONDS):
                stopping.wait(BRISK_SECONDS)
            try:
                tick(studies, broker, me)
            except (UnavailableError, StorageError) as error:
                log.warning("%s; trying again", error)
                with suppress(CorrpowerError), studies.database.write() as connection:
                    troubled = replace(me, trouble=str(error))
                    presence.announce(connection, troubled, settings.lease_seconds)
                stopping.wait(1)
        with suppress(CorrpowerError), studies.database.write() as connection:
            presence.withdraw(connection, me.id)


def tick(studies: Studies, broker: Broker, me: presence.Process) -> int:
    """Commits, then publishes: a chunk whose message never left is found lost and sent again."""
    lease = studies.settings.lease_seconds
    # Redis is asked between transactions, so that its silence holds no lock.
    broker.check()
    with studies.database.read() as connection:
        crews = presence.crews(connection)
    empty = {crew.queue for crew in crews if not broker.length(crew.queue)}
    with studies.database.write() as connection:
        presence.announce(connection, me, lease)
        if not try_lock(connection, SCHEDULING_LOCK):
            return 0
        presence.forget_dead(connection)
        if expired := chunks.expire_leases(connection):
            log.warning("%d chunks lost their worker", expired)
        ours = {crew: n for crew, n in crews.items() if crew.engine_version == ENGINE_VERSION}
        outgoing = dispatch(connection, ours, empty, patience=lease / 6)
    for chunk in outgoing:
        about = f"study {chunk.study}, cell {chunk.cell}, replicates {chunk.start}-{chunk.stop - 1}"
        broker.publish(chunk.queue, chunks.Ticket.of(chunk), about)
    return len(outgoing)
