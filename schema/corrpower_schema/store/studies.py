"""Creates, extends, cancels and deletes studies."""

import re
import secrets
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Table, func, or_, select

from corrpower_schema.errors import ConflictError, UnknownStudyError
from corrpower_schema.precision import Precision
from corrpower_schema.spec.fields import digest, shown
from corrpower_schema.spec.plan import Plan, cost_shares
from corrpower_schema.spec.study import Study
from corrpower_schema.store import stages
from corrpower_schema.store.database import SCHEDULING_LOCK, Record, analyze, bulk_insert, lock, now
from corrpower_schema.store.tables import (
    FAILED,
    PENDING,
    QUEUED,
    RUNNING,
    WAITING,
    cells,
    chunks,
    scenarios,
    studies,
    truths,
    worklists,
)
from corrpower_schema.truth import Truth


def new_id() -> str:
    # A letter first, so that no spreadsheet or YAML reader takes an id for a number.
    return secrets.choice("abcdef") + secrets.token_hex(5)[1:]


def is_id(text: object) -> bool:
    return bool(re.fullmatch(r"[a-z0-9]{10}", str(text)))


def get(connection: Connection, study_id: str, *columns: Any) -> Record:
    query = select(*columns or [studies]).where(studies.c.id == study_id)
    if not is_id(study_id) or not (row := connection.execute(query).first()):
        raise UnknownStudyError(f"no study has the id {shown(study_id)}; see `corrpower list`")
    return row


def lock_name(connection: Connection, name: str) -> None:
    lock(connection, int(digest(name), 16) >> 1)


def _update(connection: Connection, study_id: str, **values: Any) -> None:
    lock(connection, SCHEDULING_LOCK)
    connection.execute(studies.update().where(studies.c.id == study_id).values(values))


def get_for_change(connection: Connection, study_id: str) -> Record:
    """Keeps other changes out until the transaction ends. Schedulers are kept out only for the
    last, brief step, so that a large study does not stall the rest."""
    lock_name(connection, str(study_id))
    return get(connection, study_id)


def find_same(connection: Connection, study: Study, engine_version: int) -> str | None:
    """The newest study that is this one, or that began as it and has been extended."""
    same = or_(*(c == study.fingerprint for c in studies.c["fingerprint", "submitted_fingerprint"]))
    query = select(studies.c.id).where(same, studies.c.engine_version == engine_version)
    return connection.scalars(query.order_by(studies.c.created_at.desc()).limit(1)).first()


def find_submitted(connection: Connection, study: Study, idempotency_key: str) -> str | None:
    lock_name(connection, idempotency_key)
    query = select(studies.c.id, studies.c.submitted_fingerprint)
    row = connection.execute(query.where(studies.c.idempotency_key == idempotency_key)).first()
    if row and row.submitted_fingerprint != study.fingerprint:
        raise ConflictError(f"this Idempotency-Key was used for study {row.id}, with another spec")
    return row.id if row else None


def create(
    connection: Connection,
    study: Study,
    plan: Plan,
    engine_version: int,
    software: dict[str, str],
    idempotency_key: str | None = None,
    study_id: str | None = None,
    search: str | None = None,
) -> str:
    study_id = study_id or new_id()
    connection.execute(
        studies.insert().values(
            id=study_id,
            idempotency_key=idempotency_key,
            submitted_fingerprint=study.fingerprint,
            engine_version=engine_version,
            software=software,
            search=search,
            created_at=now(connection),
            **described(study),
        )
    )
    _add_plan(connection, study_id, study, plan)
    return study_id


def extend(connection: Connection, study_id: str, study: Study, plan: Plan) -> None:
    _add_plan(connection, study_id, study, plan)
    if precision := study.spec.precision:
        waiting = select(chunks.c.cell).where(chunks.c.study == study_id, chunks.c.state == WAITING)
        for cell in connection.scalars(waiting.distinct()).all():
            stages.advance(connection, study_id, cell, Precision(precision))
    _update(connection, study_id, **described(study))


def described(study: Study) -> dict[str, Any]:
    return {
        "name": study.spec.name,
        "spec": study.spec.model_dump(exclude_none=True),
        "tests": [test.described() for test in study.tests],
        "fingerprint": study.fingerprint,
        "code": study.code,
        "cancelled": False,
        "served": None,
    }


def _add_plan(connection: Connection, study_id: str, study: Study, plan: Plan) -> None:
    """Rows are only ever added, so the numbers of earlier ones stand."""
    if not plan.spans:
        return
    scenario_numbers = _add_scenarios(connection, study_id, study)
    stored = connection.execute(select(cells).where(cells.c.study == study_id))
    cell_numbers = {(row.scenario, row.n): row.number for row in stored}
    numbers, new_cells = [], []
    for cell in study.cells:
        if (key := (scenario_numbers[cell.scenario_key], cell.n)) not in cell_numbers:
            cell_numbers[key] = len(cell_numbers)
            new_cells.append((study_id, cell_numbers[key], *key, cell.population_r))
        numbers.append(cell_numbers[key])
    bulk_insert(connection, cells, ["study", "number", "scenario", "n", "population_r"], new_cells)
    _add_truths(connection, study_id, study, numbers)

    first_worklist = count_rows(connection, worklists, study_id)
    settings = {"seed": study.spec.seed, "resampling_risk": study.spec.resampling_risk}
    settings["adjusts"] = study.spec.nulls == "matched"
    for number, assignments in enumerate(plan.worklists, first_worklist):
        content: dict[str, Any] = settings | {
            "code": study.code,
            "assignments": list(map(asdict, assignments)),
        }
        if precision := study.spec.precision:
            content |= {"precision": precision, "shares": cost_shares(study, assignments)}
        connection.execute(
            worklists.insert().values(study=study_id, number=number, content=content)
        )

    new_chunks = (
        (
            cell_numbers[scenario_numbers[span.cell.scenario_key], span.cell.n],
            first_worklist + span.worklist,
            start,
            stop,
            (stop - start) * span.seconds_each,
            (stop - start) * span.seconds_each if span.waits else None,
            WAITING if span.waits else PENDING,
        )
        for span in plan.spans
        for start, stop in span.ranges()
    )
    numbered = enumerate(new_chunks, count_rows(connection, chunks, study_id))
    columns = ["study", "number", "cell", "worklist", "start", "stop", "cost", "full_cost", "state"]
    bulk_insert(connection, chunks, columns, ((study_id, n, *chunk) for n, chunk in numbered))
    if plan.chunk_count > 5000:
        analyze(connection, chunks)


def _add_truths(connection: Connection, study_id: str, study: Study, numbers: list[int]) -> None:
    stored = select(truths.c.cell, truths.c.test).where(truths.c.study == study_id)
    known = {(cell, test) for cell, test in connection.execute(stored)}
    rows = (
        (study_id, number, test.key, *truth)
        for number, cell in zip(numbers, study.cells, strict=True)
        for test, truth in zip(study.tests, cell.truths, strict=True)
        if (number, test.key) not in known
    )
    bulk_insert(connection, truths, ["study", "cell", "test", *Truth._fields], rows)


def _add_scenarios(connection: Connection, study_id: str, study: Study) -> dict[str, int]:
    stored = connection.execute(
        select(scenarios.c.key, scenarios.c.number).where(scenarios.c.study == study_id)
    )
    numbers = {row.key: row.number for row in stored}
    rows = [
        {
            "study": study_id,
            "number": numbers.setdefault(key, len(numbers)),
            "key": key,
            "entry": scenario.entry(),
            "factors": {"model": scenario.model, **scenario.factors()},
        }
        for key, scenario in study.scenarios.items()
        if key not in numbers
    ]
    if rows:
        connection.execute(scenarios.insert(), rows)
    return numbers


def count_rows(connection: Connection, table: Table, study_id: str) -> int:
    return connection.execute(select(func.count()).where(table.c.study == study_id)).scalar_one()


def cancel(connection: Connection, study_id: str) -> None:
    """Finished chunks stay. The others are taken back, which voids their messages and leases."""
    _update(connection, study_id, cancelled=True)
    take_back(connection, study_id, QUEUED, RUNNING)


def revive(connection: Connection, study_id: str) -> None:
    _update(connection, study_id, cancelled=False, served=None)
    take_back(connection, study_id, FAILED)


def take_back(connection: Connection, study_id: str, *states: str) -> None:
    connection.execute(
        chunks.update()
        .where(chunks.c.study == study_id, chunks.c.state.in_(states))
        .values(state=PENDING, lease_until=None, claims=0, error=None)
    )


def delete(connection: Connection, study_id: str) -> None:
    connection.execute(studies.delete().where(studies.c.id == study_id))
