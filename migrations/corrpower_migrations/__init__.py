"""Brings a database to the tables of this release."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from corrpower_schema.errors import CorrpowerError
from corrpower_schema.store.database import MIGRATION_LOCK, Database, is_sqlite, lock
from corrpower_schema.store.tables import metadata

if TYPE_CHECKING:
    from alembic.config import Config

HEAD = "0002"
"""The newest revision. Known here, so that Alembic is imported only when there is work for it."""


def alembic_config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def _revision(connection: Connection) -> str | None:
    """None for a database that has no table of ours yet."""
    found = set(inspect(connection).get_table_names())
    if found >= {"alembic_version", "studies", "worklists"}:
        return str(connection.scalar(text("SELECT version_num FROM alembic_version")))
    if taken := found & {"alembic_version", *metadata.tables}:
        raise CorrpowerError(
            f"the database holds another program's table {min(taken)}; set "
            "CORRPOWER_DATABASE_URL to a database or a schema of corrpower's own"
        )
    return None


def migrate(database: Database, *, only_if_safe: bool = False) -> None:
    """With `only_if_safe`, a PostgreSQL database in use by an older release is left alone."""
    with database.read() as connection:
        current = _revision(connection)
    if current == HEAD:
        return
    if current and current > HEAD:
        raise CorrpowerError("the database was written by a newer corrpower; upgrade this one")
    from alembic import command

    with database.alter() as connection:
        if only_if_safe and current and not is_sqlite(connection):
            raise CorrpowerError("the database is from an older corrpower; run `corrpower migrate`")
        lock(connection, MIGRATION_LOCK)
        config = alembic_config()
        config.attributes["connection"] = connection
        if _revision(connection):
            command.upgrade(config, "head")
        else:  # several times quicker than going through the revisions
            metadata.create_all(connection)
            command.stamp(config, "head")
