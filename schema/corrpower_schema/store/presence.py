"""Which workers and schedulers are alive, and what they can compute."""

import secrets
import socket
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from corrpower_schema.spec.fields import digest
from corrpower_schema.store.database import now
from corrpower_schema.store.tables import processes

WORKER, SCHEDULER = "worker", "scheduler"


@dataclass(frozen=True)
class Abilities:
    """What a worker has, or a study needs. Workers that have the same share a queue."""

    engine_version: int
    plugins: frozenset[tuple[str, str]] = frozenset()
    """Each one's name and the digest of its code."""

    @classmethod
    def of(cls, engine_version: int, code: Mapping[str, str] | None) -> "Abilities":
        return cls(engine_version, frozenset((code or {}).items()))

    @property
    def queue(self) -> str:
        return f"corrpower.{self.engine_version}.{digest(sorted(self.plugins))}"

    def lacks(self, needed: "Abilities") -> list[str]:
        """In words that follow "it has". Empty if it can do the work."""
        if self.engine_version != needed.engine_version:
            return [f"engine version {self.engine_version}, not {needed.engine_version}"]
        return [
            f"{'other code for the' if name in dict(self.plugins) else 'no'} plug-in {name}"
            for name, _ in sorted(needed.plugins - self.plugins)
        ]


@dataclass(frozen=True)
class Process:
    role: str
    abilities: Abilities
    slots: int = 0
    """How many chunks at a time it takes from its queue."""
    trouble: str | None = None
    """Why it cannot work just now."""
    host: str = field(default_factory=socket.gethostname)
    id: str = field(default_factory=lambda: secrets.token_hex(8))


def announce(connection: Connection, process: Process, seconds: float) -> None:
    news = {"alive_until": now(connection) + seconds, "trouble": process.trouble}
    known = connection.execute(processes.update().where(processes.c.id == process.id).values(news))
    if not known.rowcount:
        row = {name: getattr(process, name) for name in ("id", "role", "host", "slots")}
        has = process.abilities
        row |= {"engine_version": has.engine_version, "code": dict(has.plugins)}
        connection.execute(processes.insert().values(row | news))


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


def alive(connection: Connection) -> list[Process]:
    rows = connection.execute(select(processes).where(processes.c.alive_until > now(connection)))
    return [
        Process(p.role, Abilities.of(p.engine_version, p.code), p.slots, p.trouble, p.host, p.id)
        for p in rows
    ]


def crews(connection: Connection) -> Counter[Abilities]:
    """The slots that are ready for work, by what they can compute."""
    slots: Counter[Abilities] = Counter()
    for process in alive(connection):
        if process.role == WORKER and not process.trouble:
            slots[process.abilities] += process.slots
    return slots
