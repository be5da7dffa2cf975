"""Feeds the queue from the database. Any number of schedulers may run; one ticks at a time."""

import logging
import secrets
import signal
import threading
from contextlib import closing, suppress

from corrpower.operations.local import Studies
from corrpower_schema.errors import UnavailableError
from corrpower_schema.settings import Settings
from corrpower_schema.store import chunks, presence
from corrpower_schema.store.database import SCHEDULING_LOCK, try_lock
from corrpower_schema.store.dispatch import dispatch
from corrpower_worker.execution.broker import Broker
from corrpower_worker.execution.engine_version import ENGINE_VERSION

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2


def run_scheduler(settings: Settings) -> None:
    stopping, process_id = threading.Event(), secrets.token_hex(8)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with Studies(settings) as studies, closing(Broker(settings)) as broker:
        log.info("scheduler started")
        while not stopping.wait(TICK_SECONDS):
            try:
                tick(studies, broker, process_id)
            except UnavailableError as error:
                log.warning("%s; trying again", error)
                stopping.wait(1)
        with suppress(UnavailableError), studies.database.write() as connection:
            presence.withdraw(connection, process_id)


def tick(studies: Studies, broker: Broker, process_id: str) -> int:
    """Commits, then publishes: a chunk whose message never left is found lost and sent again."""
    lease = studies.settings.lease_seconds
    queue_empty = broker.length() == 0
    with studies.database.write() as connection:
        presence.announce(connection, process_id, presence.SCHEDULER, 0, ENGINE_VERSION, lease)
        if not try_lock(connection, SCHEDULING_LOCK):
            return 0
        presence.forget_dead(connection)
        if expired := chunks.expire_leases(connection):
            log.warning("%d chunks lost their worker", expired)
        slots = presence.live_slots(connection, ENGINE_VERSION).get(presence.WORKER, 0)
        outgoing = dispatch(connection, ENGINE_VERSION, slots, queue_empty, patience=lease / 6)
    for chunk in outgoing:
        about = f"study {chunk.study}, cell {chunk.cell}, replicates {chunk.start}-{chunk.stop - 1}"
        broker.publish(chunks.Ticket.of(chunk), about)
    return len(outgoing)
