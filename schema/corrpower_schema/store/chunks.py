"""A chunk's way from pending to done. It may run more than once, but is counted exactly once."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, case, select, tuple_

from corrpower_schema.precision import Precision
from corrpower_schema.store import stages
from corrpower_schema.store.database import Record, now
from corrpower_schema.store.studies import lock_name
from corrpower_schema.store.tables import (
    DONE,
    FAILED,
    IN_FLIGHT,
    PENDING,
    QUEUED,
    RUNNING,
    cells,
    chunks,
    scenarios,
    studies,
    tallies,
    truths,
    worklists,
)
from corrpower_schema.truth import Truth
from corrpower_schema.work import Assignment, Tally, Work

MAX_CLAIMS = 5


class Ticket(NamedTuple):
    """The right to claim a chunk. It is all that a queue message holds."""

    study: str
    chunk: int
    token: int

    @classmethod
    def of(cls, row: Record) -> "Ticket":
        return cls(row.study, row.number, row.token)


def _this(ticket: Ticket) -> ColumnElement[bool]:
    return and_(chunks.c.study == ticket.study, chunks.c.number == ticket.chunk)


def _held(ticket: Ticket, state: str) -> ColumnElement[bool]:
    return and_(_this(ticket), chunks.c.token == ticket.token, chunks.c.state == state)


def _is_open(study_id: str, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    this_study = select(studies.c.id).where(studies.c.id == study_id)
    return this_study.where(~studies.c.cancelled, *conditions).exists()


def next_pending(
    connection: Connection, study_id: str, limit: int, skip: int = 0
) -> Sequence[Record]:
    """Early replicates of all cells first, so that a partial table covers the whole grid."""
    return connection.execute(
        select(chunks.c.number, chunks.c.cost)
        .where(chunks.c.study == study_id, chunks.c.state == PENDING, _is_open(study_id))
        .order_by(chunks.c.start, chunks.c.cell)
        .limit(limit)
        .offset(skip)
    ).all()


def queue(
    connection: Connection, study_id: str, numbers: Collection[int], name: str | None = None
) -> Sequence[Record]:
    return connection.execute(
        chunks.update()
        .where(chunks.c.study == study_id, chunks.c.number.in_(numbers), chunks.c.state == PENDING)
        .values(state=QUEUED, token=chunks.c.token + 1, queued_at=now(connection), queue=name)
        .returning(chunks)
    ).all()


def claim(
    connection: Connection, ticket: Ticket, engine_version: int, lease_seconds: float
) -> Work | None:
    """The chunk's work, or None if the ticket is void or someone was quicker."""
    chunk = connection.execute(
        chunks.update()
        .where(
            _held(ticket, QUEUED),
            _is_open(ticket.study, studies.c.engine_version == engine_version),
        )
        .values(
            state=RUNNING, claims=chunks.c.claims + 1, lease_until=now(connection) + lease_seconds
        )
        .returning(chunks)
    ).first()
    if chunk is None:
        return None
    n, scenario, worklist = connection.execute(
        select(cells.c.n, scenarios.c.entry, worklists.c.content)
        .select_from(cells.join(scenarios).join(worklists, worklists.c.study == cells.c.study))
        .where(cells.c.study == ticket.study, cells.c.number == chunk.cell)
        .where(worklists.c.number == chunk.worklist)
    ).one()
    assignments = [Assignment(**assignment) for assignment in worklist["assignments"]]
    if rule := Precision.of(worklist):
        look = stages.Look(connection, ticket.study, chunk.cell, rule, chunk.start)
        assignments = look.still_open(worklist)
    stored = connection.execute(
        select(*truths.c["test", *Truth._fields]).where(
            truths.c.study == ticket.study, truths.c.cell == chunk.cell
        )
    )
    known = {test: Truth(*fields) for test, *fields in stored}
    seed, risk = worklist["seed"], worklist["resampling_risk"]
    code, adjusts = worklist["code"], worklist["adjusts"]
    return Work(seed, risk, scenario, n, chunk.start, chunk.stop, assignments, known, code, adjusts)


def renew(connection: Connection, tickets: Collection[Ticket], lease_seconds: float) -> set[Ticket]:
    """Extends the leases that are still held, and says which those are."""
    rows = connection.execute(
        chunks.update()
        .where(IN_FLIGHT, chunks.c.state == RUNNING)
        .where(tuple_(chunks.c.study, chunks.c.number, chunks.c.token).in_(tickets))
        .values(lease_until=now(connection) + lease_seconds)
        .returning(chunks.c.study, chunks.c.number, chunks.c.token)
    )
    return set(map(Ticket.of, rows))


def commit(
    connection: Connection, ticket: Ticket, results: Sequence[Tally], seconds: float
) -> None:
    """Stores the tallies unless they are there. A late result equals any other, so it is taken."""
    precision = worklists.c.content["precision"].as_float()
    found = select(chunks.c.cell, precision).join_from(chunks, worklists).where(_this(ticket))
    cell, error = connection.execute(found).first() or (0, None)
    if error:
        lock_name(connection, ticket.study)
    finished = connection.execute(
        chunks.update()
        .where(_this(ticket), chunks.c.state != DONE)
        .values(state=DONE, lease_until=None, error=None, seconds=seconds)
    )
    if finished.rowcount:
        key = {"study": ticket.study, "chunk": ticket.chunk}
        connection.execute(tallies.insert(), [key | vars(result) for result in results])
        if error:
            stages.advance(connection, ticket.study, cell, Precision(error))


def fail(connection: Connection, ticket: Ticket, error: str) -> None:
    if not _give_up(connection, _held(ticket, RUNNING), error):
        # The lease ran out first, with a vaguer reason.
        connection.execute(chunks.update().where(_held(ticket, FAILED)).values(error=error))


def expire_leases(connection: Connection) -> int:
    overdue = and_(IN_FLIGHT, chunks.c.lease_until < now(connection))
    return _give_up(connection, overdue, "the worker stopped answering: it was killed or cut off")


def _give_up(connection: Connection, which: ColumnElement[bool], error: str) -> int:
    state = case((chunks.c.claims >= MAX_CLAIMS, FAILED), else_=PENDING)
    change = chunks.update().where(which).values(state=state, lease_until=None, error=error)
    return connection.execute(change).rowcount
