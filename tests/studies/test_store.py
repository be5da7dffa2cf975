"""The chunk protocol and the tables, on both databases."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import CheckConstraint, Connection, exc, inspect, text

from corrpower_migrations import HEAD, alembic_config, migrate
from corrpower_schema.errors import CorrpowerError
from corrpower_schema.store import chunks, tables
from corrpower_schema.store.database import Database
from corrpower_schema.store.dispatch import dispatch
from corrpower_schema.store.presence import Abilities
from corrpower_worker.execution.counting import count_chunk
from corrpower_worker.execution.engine_version import ENGINE_VERSION
from tests.support.specs import NULL, spec

PLAIN = Abilities(ENGINE_VERSION)
ONE_CHUNK = spec(n=8, scenarios=NULL, tests="pearson")


def change(studies, function, *arguments, **options):
    with studies.database.write() as connection:
        return function(connection, *arguments, **options)


def send(studies, slots=1, queue_empty=False, patience=60, crew=PLAIN):
    rows = change(studies, dispatch, {crew: slots}, [crew.queue] * queue_empty, patience)
    return list(map(chunks.Ticket.of, rows))


def claim(studies, ticket, lease=60):
    return change(studies, chunks.claim, ticket, ENGINE_VERSION, lease)


@pytest.mark.parametrize("earlier", [None, "0001"])
def test_new_and_migrated_databases_have_the_tables(database_url, earlier):
    with closing(Database(database_url)) as database:
        if earlier:
            with database.alter() as connection:
                config = alembic_config()
                config.attributes["connection"] = connection
                command.upgrade(config, earlier)
        migrate(database)
        assert_has_the_tables(database)


def assert_has_the_tables(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert context.get_current_revision() == HEAD
        assert compare_metadata(context, tables.metadata) == []
        for table in tables.metadata.tables.values():
            stored = inspect(connection).get_check_constraints(table.name)
            checks = [c for c in table.constraints if isinstance(c, CheckConstraint)]
            assert {c["name"]: quoted(c["sqltext"]) for c in stored} == {
                c.name: quoted(str(c.sqltext)) for c in checks
            }


def quoted(sql):
    """PostgreSQL rewrites a constraint, but keeps its words."""
    return re.findall("'(.*?)'", sql)


def test_a_newer_database_is_refused(studies):
    change(studies, lambda c: c.execute(text("UPDATE alembic_version SET version_num = 'later'")))
    with pytest.raises(CorrpowerError, match="newer corrpower"):
        migrate(studies.database)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "notes").write_text("not a database, " * 100)
    with closing(Database(f"sqlite:///{tmp_path}/notes")) as database:  # noqa: SIM117
        with pytest.raises(CorrpowerError, match=r"not a database.*notes"):
            migrate(database)


def test_one_of_many_claimants_wins(studies):
    studies.submit(ONE_CHUNK)
    (ticket,) = send(studies)
    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(lambda _: claim(studies, ticket), range(16)))) == 1


def test_a_late_result_is_harmless(studies):
    study_id = studies.submit(ONE_CHUNK).id
    (first,) = send(studies)
    result = count_chunk(claim(studies, first, lease=-1), studies.catalog)
    assert change(studies, chunks.expire_leases) == 1
    (second,) = send(studies)
    assert claim(studies, first) is None
    assert claim(studies, second)
    assert change(studies, chunks.renew, {first, second}, 60) == {second}
    for ticket in (first, second, first):
        change(studies, chunks.commit, ticket, result, 1.0)
    assert [row["replicates"] for row in studies.results(study_id).rows] == [300]


def test_a_chunk_fails_after_five_claims_and_retry_revives_it(studies):
    study_id = studies.submit(ONE_CHUNK).id
    for _ in range(5):
        assert claim(studies, *send(studies), lease=-1)
        change(studies, chunks.expire_leases)
    assert send(studies) == []
    assert "stopped answering" in studies.status(study_id).errors[0].error
    assert studies.retry(study_id).state == "queued"


def test_a_cancel_voids_what_was_sent(studies):
    study_id = studies.submit(ONE_CHUNK).id
    (ticket,) = send(studies)
    studies.cancel(study_id)
    assert (claim(studies, ticket), send(studies)) == (None, [])


def test_a_chunk_is_sent_again_only_if_its_message_is_lost(studies):
    studies.submit(ONE_CHUNK)
    sent = send(studies)
    assert send(studies, patience=-1) == []
    assert send(studies, queue_empty=True) == []
    assert send(studies, queue_empty=True, patience=-1) == sent


def test_a_small_study_does_not_wait_for_a_huge_one(studies):
    studies.submit(spec(replicates=10**8))
    assert claim(studies, *send(studies))
    small = studies.submit(spec())
    sent = send(studies)
    assert sent[0].study == small.id
    for ticket in sent:
        claim(studies, ticket)
    sent += send(studies)
    assert sum(ticket.study == small.id for ticket in sent) == small.chunks.pending


def test_a_chunk_that_waits_for_workers_that_are_gone_goes_to_others(studies):
    studies.submit(ONE_CHUNK)
    (first,) = send(studies, crew=Abilities.of(ENGINE_VERSION, {"test spare": "1"}))
    (second,) = send(studies, patience=-1)
    assert claim(studies, first) is None
    assert claim(studies, second)


def test_a_study_that_had_no_workers_does_not_then_keep_them_to_itself(studies):
    behind, ahead = (studies.submit(spec(replicates=10**8, seed=seed)).id for seed in (1, 2))
    for study_id, served in ((behind, 0), (ahead, 10**6)):
        which = tables.studies.update().where(tables.studies.c.id == study_id)
        change(studies, Connection.execute, which.values(served=served))
    assert {ticket.study for ticket in send(studies, slots=400)} == {behind, ahead}


def test_the_database_refuses_impossible_rows(studies):
    studies.submit(ONE_CHUNK)
    for assignment in ("state = 'lost'", "state = 'running'", "stop = start", "cell = 9"):
        with pytest.raises(exc.IntegrityError), studies.database.write() as connection:
            connection.execute(text(f"UPDATE chunks SET {assignment}"))


def test_delete_leaves_nothing(studies):
    study_id = studies.submit(ONE_CHUNK).id
    (ticket,) = send(studies)
    result = count_chunk(claim(studies, ticket), studies.catalog)
    change(studies, chunks.commit, ticket, result, 1.0)
    studies.delete(study_id)
    change(studies, chunks.commit, ticket, result, 1.0)
    with studies.database.read() as connection:
        assert not any(
            connection.execute(t.select()).first() for t in tables.metadata.tables.values()
        )
