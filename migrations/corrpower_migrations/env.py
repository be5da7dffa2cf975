"""Run by Alembic, on the connection that `migrate` has opened and locked."""

from alembic import context

from corrpower_schema.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
