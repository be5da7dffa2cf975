"""Brings a database to the tables of this release."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from corrpower_schema.database import MIGRATION_LOCK, Database, is_sqlite, lock
from corrpower_schema.errors import CorrpowerError


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def migrate(database: Database, *, only_if_safe: bool = False) -> None:
    """With `only_if_safe`, a PostgreSQL database in use by an older release is left alone."""
    config = alembic_config()
    scripts = ScriptDirectory.from_config(config)
    with database.read() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
    if current == scripts.get_current_head():
        return
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise CorrpowerError("the database was written by a newer corrpower; upgrade this one")
    with database.write() as connection:
        if only_if_safe and current and not is_sqlite(connection):
            raise CorrpowerError("the database is from an older corrpower; run `corrpower migrate`")
        lock(connection, MIGRATION_LOCK)
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
