"""Databases that someone else has set up, and disks that are full."""

from contextlib import closing

import pytest
from sqlalchemy import event, text

import corrpower
from corrpower.operations.local import Studies
from corrpower_migrations import migrate
from corrpower_schema.errors import CorrpowerError
from corrpower_schema.settings import Settings
from corrpower_schema.store.database import Database
from tests.support.specs import counts, spec


def assert_works(url):
    document = spec(name="Größe 相関", tests={"name": "pearson", "label": "é"})
    with Studies(Settings(database_url=url)) as studies:
        status = studies.wait(studies.submit(document).id)
        assert status.name == document["name"]
        assert counts(studies.results(status.id)) == counts(corrpower.run(document))


def test_a_database_without_an_encoding_works(postgres):
    assert_works(postgres.new_database(options="ENCODING SQL_ASCII TEMPLATE template0"))


def test_a_urls_own_options_choose_a_schema_beside_another_programs(postgres):
    url = postgres.new_database()
    with closing(Database(url)) as database:
        with database.write() as connection:
            connection.execute(text("CREATE SCHEMA power; CREATE TABLE alembic_version (v text)"))
        assert_works(f"{url}?options=-csearch_path%3Dpower")
        with database.read() as connection:
            assert connection.scalar(text("SELECT count(*) FROM power.studies")) == 1


@pytest.mark.parametrize(
    ("table", "value"), [("alembic_version", "0002"), ("alembic_version", "ae10"), ("studies", "")]
)
def test_another_programs_table_is_named(database_url, table, value):
    with closing(Database(database_url)) as database:
        with database.write() as connection:
            connection.execute(text(f"CREATE TABLE {table} AS SELECT '{value}' AS version_num"))
        with pytest.raises(CorrpowerError, match=f"another program's table {table}"):
            migrate(database)


def test_a_role_without_create_is_told_and_can_use_tables_that_exist(postgres):
    postgres.execute(f"CREATE ROLE guest LOGIN PASSWORD '{postgres.password}'")
    owner = postgres.new_database()
    guest = owner.replace("//corrpower:", "//guest:")
    with pytest.raises(CorrpowerError, match=r"permission denied for schema public.*CREATE"):
        assert_works(guest)
    with closing(Database(owner)) as database:
        migrate(database)
        with database.write() as connection:
            rights = "SELECT, INSERT, UPDATE, DELETE"
            connection.execute(text(f"GRANT {rights} ON ALL TABLES IN SCHEMA public TO guest"))
    assert_works(guest)


def test_a_local_run_ends_when_the_disk_is_full_and_goes_on_later(local_database):
    document = spec(replicates=20_000, tests="pearson")
    with Studies(Settings(database_url=local_database)) as studies:
        study_id = studies.submit(document).id

        @event.listens_for(studies.database.engine, "checkout")
        def forbid_growth(connection, *_):
            connection.execute("PRAGMA max_page_count = 1")

        with pytest.raises(CorrpowerError, match=r"disk is full.*studies\.sqlite3"):
            studies.wait(study_id)
    resumed = corrpower.run(document)
    assert (resumed.id, resumed.partial) == (study_id, False)
