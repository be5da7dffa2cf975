"""The browsers that are signed in to the web pages."""

from sqlalchemy import Connection, select

from corrpower_schema.store.database import now
from corrpower_schema.store.tables import sign_ins


def add(connection: Connection, key: str, seconds: float) -> None:
    connection.execute(sign_ins.delete().where(sign_ins.c.valid_until < now(connection)))
    connection.execute(sign_ins.insert().values(key=key, valid_until=now(connection) + seconds))


def holds(connection: Connection, key: str) -> bool:
    valid = select(sign_ins).where(sign_ins.c.key == key, sign_ins.c.valid_until > now(connection))
    return connection.execute(valid).first() is not None


def void(connection: Connection, key: str) -> None:
    connection.execute(sign_ins.delete().where(sign_ins.c.key == key))
