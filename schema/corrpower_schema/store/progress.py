"""A study's status, derived from its chunks whenever it is asked for."""

from collections import defaultdict
from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from corrpower_schema.status import ChunkCounts, ChunkError, State, StudyPage, StudyStatus
from corrpower_schema.store import presence
from corrpower_schema.store.database import is_sqlite, now
from corrpower_schema.store.studies import get
from corrpower_schema.store.tables import DONE, FAILED, IN_FLIGHT, WAITING, chunks, studies

_ERRORS_SHOWN = 10


def status(connection: Connection, study_id: str, engine_version: int) -> StudyStatus:
    columns = studies.c["name", "cancelled", "created_at", "engine_version", "code"]
    study = get(connection, study_id, *columns)
    by_state = connection.execute(
        select(chunks.c.state, func.count(), func.sum(chunks.c.cost), func.sum(chunks.c.seconds))
        .where(chunks.c.study == study_id)
        .group_by(chunks.c.state)
    ).all()
    counts = {state: count for state, count, _, _ in by_state}
    waiting = counts.pop(WAITING, 0)
    counted = ChunkCounts(**counts)
    cost = {state: cost for state, _, cost, _ in by_state}
    total, done = sum(cost.values()), cost.get(DONE, 0.0)
    cpu_seconds = sum(seconds or 0.0 for _, _, _, seconds in by_state)
    # Chunks that wait for one that has failed do not keep a study running.
    state = _state(counted, study.cancelled)
    counted = counted.model_copy(update={"pending": counted.pending + waiting})

    eta, warnings = 0.0 if state == "done" else None, []
    if state != "done" and study.engine_version != engine_version:
        warnings = [other_engine(study_id, study.engine_version, engine_version)]
    elif state in ("queued", "running"):
        busy = _live_leases(connection, study_id)
        needed = presence.Abilities.of(study.engine_version, study.code)
        warnings = _hindrances(connection, study_id, needed, busy)
        if busy and done:
            eta = (total - done - cost.get(FAILED, 0.0)) * cpu_seconds / done / busy
    return StudyStatus(
        id=study_id,
        name=study.name,
        state=state,
        progress=done / total,
        eta_seconds=eta,
        cpu_seconds=cpu_seconds,
        created_at=datetime.fromtimestamp(study.created_at, UTC),
        engine_version=study.engine_version,
        chunks=counted,
        errors=_errors(connection, study_id) if counted.failed else [],
        warnings=warnings,
    )


def page(connection: Connection, limit: int, offset: int, engine_version: int) -> StudyPage:
    listed = studies.c.search.is_(None)
    newest = select(studies.c.id).where(listed).order_by(studies.c.created_at.desc(), studies.c.id)
    ids = connection.scalars(newest.limit(limit).offset(offset)).all()
    return StudyPage(
        studies=[status(connection, study_id, engine_version) for study_id in ids],
        total=connection.execute(select(func.count()).where(listed)).scalar_one(),
    )


def other_engine(study_id: str, theirs: int, ours: int) -> str:
    return (
        f"study {study_id} was started with engine version {theirs}, and this is version {ours}, "
        "which would give other results. Its own stay readable. To compute more, run the spec "
        "again, which makes a new study"
    )


def _state(counted: ChunkCounts, cancelled: bool) -> State:
    waiting = counted.pending + counted.queued
    if not (waiting or counted.running):
        return "failed" if counted.failed else "done"
    if cancelled:
        return "cancelled"
    return "running" if counted.running or counted.done or counted.failed else "queued"


def _live_leases(connection: Connection, study_id: str) -> int:
    held = select(func.count()).where(
        IN_FLIGHT, chunks.c.study == study_id, chunks.c.lease_until > now(connection)
    )
    return connection.execute(held).scalar_one()


def _hindrances(
    connection: Connection, study_id: str, needed: presence.Abilities, busy: int
) -> list[str]:
    live = presence.alive(connection)
    if is_sqlite(connection) and not live:
        return [] if busy else [f"nothing is running it; `corrpower retry {study_id}` resumes it"]
    warnings, able = [], set()
    hosts: dict[tuple[str, str], set[str]] = defaultdict(set)
    for process in live:
        if process.role == presence.WORKER and (lacks := process.abilities.lacks(needed)):
            reason = f"takes no part in this study: it has {' and '.join(lacks)}"
            hosts[process.role, reason].add(process.host)
            continue
        if process.abilities.engine_version == needed.engine_version:
            able.add(process.role)
        if process.trouble:
            hosts[process.role, f"is held up: {process.trouble}"].add(process.host)
    for role in (presence.WORKER, presence.SCHEDULER):
        if role not in able:
            which = " that can run it" if any(process.role == role for process in live) else ""
            warnings.append(f"no {role}{which} is alive; start one with `corrpower {role}`")
    for (role, reason), names in sorted(hosts.items()):
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        warnings.append(f"a {role} on {min(names)}{others} {reason}")
    return warnings


def _errors(connection: Connection, study_id: str) -> list[ChunkError]:
    rows = connection.execute(
        select(*chunks.c["cell", "start", "stop", "error"])
        .where(chunks.c.study == study_id, chunks.c.state == FAILED)
        .order_by(chunks.c.start, chunks.c.cell)
        .limit(_ERRORS_SHOWN)
    )
    return [ChunkError(**row) for row in rows.mappings()]
