"""Stored searches. Their steps are studies, which are hidden from the list and go with them."""

from typing import Any

from sqlalchemy import Connection, select

from corrpower_schema.errors import UnknownStudyError
from corrpower_schema.spec.fields import shown
from corrpower_schema.store import studies as stored
from corrpower_schema.store.database import SCHEDULING_LOCK, Record, lock, now
from corrpower_schema.store.tables import PENDING, QUEUED, RUNNING, chunks, searches, studies

_KEPT_SECONDS = 30 * 86400


def get(connection: Connection, search_id: str) -> Record:
    query = select(searches).where(searches.c.id == search_id)
    if not stored.is_id(search_id) or not (row := connection.execute(query).first()):
        raise UnknownStudyError(
            f"no search has the id {shown(search_id)}; it may have been cancelled"
        )
    return row


def find(connection: Connection, fingerprint: str) -> str | None:
    same = select(searches.c.id).where(searches.c.fingerprint == fingerprint)
    return connection.scalars(same).first()


def find_or_create(connection: Connection, fingerprint: str, **values: Any) -> str:
    """The same question has the same answer, so it is searched for once, unless that failed."""
    stored.lock_name(connection, fingerprint)
    same = searches.c.fingerprint == fingerprint
    old = (searches.c.state != "running") & (
        searches.c.created_at < now(connection) - _KEPT_SECONDS
    )
    connection.execute(searches.delete().where(old | (same & (searches.c.state == "failed"))))
    if not (search_id := find(connection, fingerprint)):
        search_id, fresh = stored.new_id(), {"state": "running", "revision": 0}
        new = {"id": search_id, "fingerprint": fingerprint, "created_at": now(connection)}
        connection.execute(searches.insert().values(new | fresh | values))
    return str(search_id)


def running(connection: Connection, engine_version: int) -> list[str]:
    ours = select(searches.c.id).where(searches.c.engine_version == engine_version)
    return list(connection.scalars(ours.where(searches.c.state == "running", ~searches.c.private)))


def unfinished_steps(connection: Connection, search_id: str) -> list[str]:
    waiting = chunks.c.state.in_([PENDING, QUEUED, RUNNING])
    has_work = select(chunks.c.number).where(chunks.c.study == studies.c.id, waiting).exists()
    steps = select(studies.c.id).where(studies.c.search == search_id, has_work)
    return list(connection.scalars(steps.order_by(studies.c.created_at)))


def revise(connection: Connection, search: Record, **values: Any) -> bool:
    """False if someone else has changed or deleted the search since it was read."""
    unchanged = (searches.c.id == search.id) & (searches.c.revision == search.revision)
    change = searches.update().where(unchanged).values(revision=search.revision + 1, **values)
    return bool(connection.execute(change).rowcount)


def delete_steps(connection: Connection, search_id: str) -> None:
    lock(connection, SCHEDULING_LOCK)
    connection.execute(studies.delete().where(studies.c.search == search_id))


def delete(connection: Connection, search_id: str) -> None:
    connection.execute(searches.delete().where(searches.c.id == get(connection, search_id).id))
    delete_steps(connection, search_id)
