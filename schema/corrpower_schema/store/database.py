"""Connections and transactions, and all that differs between PostgreSQL and SQLite."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    Row,
    Table,
    create_engine,
    exc,
    func,
    literal_column,
    make_url,
    select,
)

from corrpower_schema.errors import CorrpowerError, InputError, StorageError, UnavailableError
from corrpower_schema.store.sqlite_file import SqliteFile

Record = Row[*tuple[Any, ...]]

SCHEDULING_LOCK, MIGRATION_LOCK = 0xC022_0001, 0xC022_0002

# For each transaction, because behind a pooler a session is not ours. A client that freezes inside
# one must not hold its locks for ever.
_POSTGRESQL_SETTINGS = "SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL jit = off"
# By PostgreSQL's SQLSTATE, and by SQLite's name for the error.
_DISK_FAULTS = ("53100", "58030", "SQLITE_FULL", "SQLITE_IOERR")
_REFUSALS = ("42501", "3F000", "25006")


class Database:
    def __init__(self, url: str, connections: int = 10) -> None:
        try:
            parsed = make_url(url)
        except (exc.ArgumentError, ValueError):
            parsed = URL.create("unreadable")
        backend = parsed.get_backend_name()
        self._file: SqliteFile | None = None
        if backend == "sqlite" and parsed.database not in (None, "", ":memory:"):
            self._file = SqliteFile(parsed)
            self.engine = self._file.engine
        elif backend in ("postgresql", "postgres"):
            self.engine = _postgresql_engine(parsed, connections)
        else:
            raise InputError(
                "expected postgresql://user:password@host/name or sqlite:///path",
                "CORRPOWER_DATABASE_URL",
            )

    def write(self) -> AbstractContextManager[Connection]:
        return self._transaction(writes=True)

    def read(self) -> AbstractContextManager[Connection]:
        """All queries inside see one moment."""
        return self._transaction(writes=False)

    def alter(self) -> AbstractContextManager[Connection]:
        """A transaction that may change the tables themselves."""
        return self._transaction(writes=True, alters=True)

    @contextmanager
    def _transaction(self, writes: bool, alters: bool = False) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                if is_sqlite(connection) and alters:
                    # SQLite alters a table by dropping it, which would take its children's rows.
                    connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
                    connection.detach()
                if not is_sqlite(connection) and not writes:
                    connection.execution_options(isolation_level="REPEATABLE READ")
                file = self._file
                with file.transaction(connection, writes) if file else connection.begin():
                    if not file:
                        connection.exec_driver_sql(_POSTGRESQL_SETTINGS)
                    yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            if _code(error).startswith(_DISK_FAULTS):
                raise StorageError(
                    f"the database's disk is full or failing: {self._cause(error)}"
                ) from None
            raise UnavailableError(f"the database is unavailable: {self._cause(error)}") from None
        except exc.DatabaseError as error:
            if error.connection_invalidated:
                raise UnavailableError("the database is unavailable: connection lost") from None
            if _code(error) in _REFUSALS:
                raise CorrpowerError(
                    f"the database refuses: {self._cause(error)}; the role must be able to write "
                    "corrpower's tables and, for `corrpower migrate`, have CREATE on their schema"
                ) from None
            if type(error) is exc.DatabaseError:
                raise CorrpowerError(f"the database is unreadable: {self._cause(error)}") from None
            raise

    def _cause(self, error: Exception) -> str:
        if self._file:
            return self._file.explained(error)
        url = self.engine.url
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        # A password with an unescaped @ ends up in the host name, which errors quote.
        return cause.replace(url.host, "***") if url.host and "@" in url.host else cause

    def close(self) -> None:
        self.engine.dispose()


def _code(error: Exception) -> str:
    original = getattr(error, "orig", None)
    return getattr(original, "sqlstate", None) or getattr(original, "sqlite_errorname", "")


def _postgresql_engine(url: URL, connections: int) -> Engine:
    patience = {"connect_timeout": "5", "keepalives_idle": "15", "tcp_user_timeout": "30000"}
    return create_engine(
        url.set(drivername="postgresql+psycopg", query={**patience, **url.query}),
        pool_size=connections,
        max_overflow=0,
        pool_pre_ping=True,
        hide_parameters=True,
        # A pooler may run each transaction in another session, which has not prepared anything.
        connect_args={"prepare_threshold": None, "client_encoding": "utf8"},
    )


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def now(connection: Connection) -> ColumnElement[float]:
    if is_sqlite(connection):
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Double)
    return literal_column("date_part('epoch', statement_timestamp())", Double)


def lock(connection: Connection, key: int) -> None:
    """Waits for a lock that lasts until the transaction ends. SQLite's writer holds them all."""
    if not is_sqlite(connection):
        connection.execute(select(func.pg_advisory_xact_lock(key)))


def try_lock(connection: Connection, key: int) -> bool:
    return is_sqlite(connection) or bool(
        connection.scalar(select(func.pg_try_advisory_xact_lock(key)))
    )


def analyze(connection: Connection, table: Table) -> None:
    """Until it has looked, PostgreSQL takes a new study for a small one, and scans all of it."""
    if not is_sqlite(connection):
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table.name}")


def bulk_insert(
    connection: Connection, table: Table, columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Inserts rows of numbers and text by the database's fastest route."""
    target = f"{table.name} ({', '.join(columns)})"
    driver: Any = connection.connection.driver_connection
    failure = connection.dialect.loaded_dbapi.OperationalError
    try:
        if is_sqlite(connection):
            driver.executemany(
                f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", rows
            )
            return
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except failure as error:
        raise exc.OperationalError(None, None, error) from None
