"""Decides which chunks to send to the queue. It keeps no state outside the database."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select, tuple_

from corrpower_schema.store.chunks import next_pending, queue
from corrpower_schema.store.database import Record, now
from corrpower_schema.store.tables import IN_FLIGHT, PENDING, QUEUED, RUNNING, chunks, studies

# One waiting chunk for each slot, or more if they are too short to last until the next tick.
_WAITING_SECONDS_PER_SLOT = 0.5
_MAX_WAITING_PER_SLOT = 16


def dispatch(
    connection: Connection, engine_version: int, slots: int, queue_empty: bool, patience: float
) -> list[Record]:
    """The chunks to publish once this transaction has committed: lost ones, then new ones."""
    in_flight = connection.execute(
        select(
            *chunks.c["study", "number", "state", "cost"],
            (now(connection) - chunks.c.queued_at).label("age"),
        ).where(IN_FLIGHT)
    ).all()
    waiting = [chunk for chunk in in_flight if chunk.state == QUEUED]
    # Age alone proves nothing: with no workers, sending again on a timer would grow the queue
    # without end. A message is lost if the queue is empty, or a later one has been claimed.
    youngest_claimed = min((c.age for c in in_flight if c.state == RUNNING), default=float("inf"))
    lost = [c for c in waiting if c.age > patience and (queue_empty or c.age > youngest_claimed)]
    return [*_send_again(connection, lost), *_fill(connection, engine_version, slots, waiting)]


def _send_again(connection: Connection, lost: Sequence[Record]) -> Sequence[Record]:
    if not lost:
        return []
    keys = [(chunk.study, chunk.number) for chunk in lost]
    return connection.execute(
        chunks.update()
        .where(
            IN_FLIGHT, chunks.c.state == QUEUED, tuple_(chunks.c.study, chunks.c.number).in_(keys)
        )
        .values(queued_at=now(connection))
        .returning(chunks)
    ).all()


def _fill(
    connection: Connection, engine_version: int, slots: int, waiting: Sequence[Record]
) -> Iterator[Record]:
    """Tops up the queue, always from the study that has had the least time."""
    count, seconds = len(waiting), sum(chunk.cost for chunk in waiting)

    def has_room() -> bool:
        brief = seconds < slots * _WAITING_SECONDS_PER_SLOT
        return count < slots * (_MAX_WAITING_PER_SLOT if brief else 1)

    if not has_room():
        return
    served = _served_so_far(connection, engine_version)
    turns = [(time, study_id) for study_id, time in served.items()]
    heapq.heapify(turns)
    pending = {
        study_id: _pending(connection, study_id, max(16, slots - count)) for study_id in served
    }
    chosen: dict[str, list[int]] = defaultdict(list)
    while turns and has_room():
        _, study_id = heapq.heappop(turns)
        if chunk := next(pending[study_id], None):
            chosen[study_id].append(chunk.number)
            count, seconds = count + 1, seconds + chunk.cost
            served[study_id] += chunk.cost
            heapq.heappush(turns, (served[study_id], study_id))
    for study_id, numbers in chosen.items():
        this_study = studies.update().where(studies.c.id == study_id)
        connection.execute(this_study.values(served=served[study_id]))
        yield from queue(connection, study_id, numbers)


def _served_so_far(connection: Connection, engine_version: int) -> dict[str, float]:
    """For each study with chunks to give. A newcomer starts just ahead of the least served."""
    has_pending = (
        select(chunks.c.start)
        .where(chunks.c.study == studies.c.id, chunks.c.state == PENDING)
        .order_by(chunks.c.start)
        .limit(1)
        .scalar_subquery()
        .is_not(None)
    )
    rows = connection.execute(
        select(studies.c.id, studies.c.served).where(
            ~studies.c.cancelled, studies.c.engine_version == engine_version, has_pending
        )
    ).all()
    level = min((row.served for row in rows if row.served is not None), default=0.0) - 1e-3
    return {row.id: level if row.served is None else row.served for row in rows}


def _pending(connection: Connection, study_id: str, page: int) -> Iterator[Record]:
    for skip in itertools.count(0, page):
        rows = next_pending(connection, study_id, page, skip)
        yield from rows
        if len(rows) < page:
            return
