"""Decides which chunks to send to the queue. It keeps no state outside the database."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlalchemy import Connection, func, select, tuple_

from corrpower_schema.store.chunks import next_pending, queue
from corrpower_schema.store.database import Record, now
from corrpower_schema.store.presence import Abilities
from corrpower_schema.store.tables import IN_FLIGHT, PENDING, QUEUED, RUNNING, chunks, studies

# One waiting chunk for each slot, or more if they are too short to last until the next tick.
_WAITING_SECONDS_PER_SLOT = 0.5
_MAX_WAITING_PER_SLOT = 16
# A study that had to wait for workers that can compute it does not then keep them to itself.
_MAX_SECONDS_BEHIND = 120


def dispatch(
    connection: Connection, crews: Mapping[Abilities, int], empty: Collection[str], patience: float
) -> list[Record]:
    """The chunks to publish once this transaction has committed. `crews` gives the ready slots,
    and `empty` the queues that hold no message."""
    take_back_deserted(connection, crews, patience)
    return [
        chunk
        for crew, slots in crews.items()
        for chunk in _feed(connection, crew, slots, crew.queue in empty, patience)
    ]


def take_back_deserted(
    connection: Connection, crews: Collection[Abilities], patience: float
) -> None:
    # What waits for workers that are gone may be work that others can do.
    deserted = func.coalesce(chunks.c.queue, "").not_in([crew.queue for crew in crews])
    # A local run names no queue, and claims what it has queued at once.
    overdue = chunks.c.queued_at < now(connection) - patience
    waiting = chunks.update().where(IN_FLIGHT, chunks.c.state == QUEUED)
    connection.execute(waiting.where(deserted, overdue).values(state=PENDING))


def next_in_turn(connection: Connection, crew: Abilities, longest: float) -> Record | None:
    """For a caller that claims it at once: a chunk of at most `longest` seconds, from the study
    that has had the least time."""
    served = _served_so_far(connection, crew)
    for study_id in sorted(served, key=served.__getitem__):
        for chunk in next_pending(connection, study_id, 1):
            if chunk.cost <= longest:
                this_study = studies.update().where(studies.c.id == study_id)
                connection.execute(this_study.values(served=served[study_id] + chunk.cost))
                return next(iter(queue(connection, study_id, [chunk.number])), None)
    return None


def _feed(
    connection: Connection, crew: Abilities, slots: int, queue_empty: bool, patience: float
) -> list[Record]:
    """Lost chunks, then new ones."""
    in_flight = connection.execute(
        select(
            *chunks.c["study", "number", "state", "cost"],
            (now(connection) - chunks.c.queued_at).label("age"),
        ).where(IN_FLIGHT, chunks.c.queue == crew.queue)
    ).all()
    waiting = [chunk for chunk in in_flight if chunk.state == QUEUED]
    # Age alone proves nothing: with no workers, sending again on a timer would grow the queue
    # without end. A message is lost if the queue is empty, or a later one has been claimed.
    youngest_claimed = min((c.age for c in in_flight if c.state == RUNNING), default=float("inf"))
    lost = [c for c in waiting if c.age > patience and (queue_empty or c.age > youngest_claimed)]
    return [*_send_again(connection, lost), *_fill(connection, crew, slots, waiting)]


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
    connection: Connection, crew: Abilities, slots: int, waiting: Sequence[Record]
) -> Iterator[Record]:
    """Tops up the queue, always from the study that has had the least time."""
    count, seconds = len(waiting), sum(chunk.cost for chunk in waiting)

    def has_room() -> bool:
        brief = seconds < slots * _WAITING_SECONDS_PER_SLOT
        return count < slots * (_MAX_WAITING_PER_SLOT if brief else 1)

    if not has_room():
        return
    served = _served_so_far(connection, crew)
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
        yield from queue(connection, study_id, numbers, crew.queue)


def _served_so_far(connection: Connection, crew: Abilities) -> dict[str, float]:
    """For each study with chunks for the crew. A newcomer starts just ahead of the least served."""
    has_pending = (
        select(chunks.c.start)
        .where(chunks.c.study == studies.c.id, chunks.c.state == PENDING)
        .order_by(chunks.c.start)
        .limit(1)
        .scalar_subquery()
        .is_not(None)
    )
    unfinished = connection.execute(
        select(*studies.c["id", "served", "engine_version", "code"]).where(
            ~studies.c.cancelled, studies.c.engine_version == crew.engine_version, has_pending
        )
    )
    rows = [row for row in unfinished if not crew.lacks(Abilities.of(row.engine_version, row.code))]
    times = [row.served for row in rows if row.served is not None] or [0.0]
    level = max(min(times), max(times) - _MAX_SECONDS_BEHIND)
    return {row.id: level - 1e-3 if row.served is None else max(row.served, level) for row in rows}


def _pending(connection: Connection, study_id: str, page: int) -> Iterator[Record]:
    for skip in itertools.count(0, page):
        rows = next_pending(connection, study_id, page, skip)
        yield from rows
        if len(rows) < page:
            return
