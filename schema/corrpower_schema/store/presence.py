"""Which workers and schedulers are alive."""

import socket

from sqlalchemy import Connection, func, select

from corrpower_schema.store.database import now
from corrpower_schema.store.tables import processes

WORKER, SCHEDULER = "worker", "scheduler"


def announce(
    connection: Connection, process_id: str, role: str, slots: int, engine: int, seconds: float
) -> None:
    alive = {"alive_until": now(connection) + seconds}
    known = connection.execute(processes.update().where(processes.c.id == process_id).values(alive))
    if not known.rowcount:
        connection.execute(
            processes.insert().values(
                id=process_id,
                role=role,
                host=socket.gethostname(),
                slots=slots,
                engine_version=engine,
                **alive,
            )
        )


def withdraw(connection: Connection, process_id: str) -> None:
    connection.execute(processes.delete().where(processes.c.id == process_id))


def forget_dead(connection: Connection) -> None:
    connection.execute(processes.delete().where(processes.c.alive_until < now(connection) - 3600))


def alive_here(connection: Connection, role: str) -> bool:
    here = select(processes.c.id).where(
        processes.c.role == role,
        processes.c.host == socket.gethostname(),
        processes.c.alive_until > now(connection),
    )
    return connection.execute(here).first() is not None


def live_slots(connection: Connection, engine_version: int) -> dict[str, int]:
    """The number of slots for each role that has a live process."""
    rows = connection.execute(
        select(processes.c.role, func.sum(processes.c.slots))
        .where(processes.c.alive_until > now(connection))
        .where(processes.c.engine_version == engine_version)
        .group_by(processes.c.role)
    )
    return {role: int(slots) for role, slots in rows}
