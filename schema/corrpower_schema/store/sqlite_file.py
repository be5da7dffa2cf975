"""A SQLite database that threads and processes take turns at.

It has a rollback journal, because a write-ahead log needs memory that all its users share, and a
cluster's nodes share only the home folder. So there are many readers or one writer.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, exc

from corrpower_schema.errors import UnavailableError

PATIENCE_SECONDS = 600
_ADVICE = "set CORRPOWER_DATABASE_URL to sqlite:///<a file in a folder that you can write to>"


class SqliteFile:
    def __init__(self, url: URL) -> None:
        self._path = Path(str(url.database)).expanduser()
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = f"{error.strerror} ({self._path}); {_ADVICE}"
            raise UnavailableError(f"the database is unavailable: {cause}") from None
        # SQLite's own waiting polls, so a busy thread could keep the others out. Here they queue.
        self._turn = threading.RLock()
        self.engine = create_engine(
            url.set(database=str(self._path)),
            max_overflow=-1,
            connect_args={"timeout": 1, "isolation_level": None},
        )
        event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: Any, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        # Release 0.1.0 kept a write-ahead log, which an exclusive connection can fold in without
        # shared memory. While another program has the file open, that is left for the next time.
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._path, timeout=0)) as alone:
            alone.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE")

    @contextmanager
    def transaction(self, connection: Connection, writes: bool) -> Iterator[None]:
        """Takes its lock at the start, so that nothing later can find the database locked."""
        if writes:
            with self._turn, connection.begin():
                _when_free(connection, "PRAGMA synchronous = NORMAL")
                _when_free(connection, "BEGIN EXCLUSIVE")
                yield
        else:
            with connection.begin():
                connection.exec_driver_sql("BEGIN")
                with self._turn:
                    _when_free(connection, "SELECT count(*) FROM sqlite_master")
                yield

    def explained(self, error: Exception) -> str:
        unwritable = _code(error) in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
        cause = f"{getattr(error, 'orig', error)} ({self._path})"
        return f"{cause}; {_ADVICE}" if unwritable else cause


def _when_free(connection: Connection, statement: str) -> None:
    """Waits a second at a time, because Ctrl-C does not get through while SQLite waits."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return connection.exec_driver_sql(statement).close()
        except exc.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def _code(error: Exception) -> int:
    """SQLite's primary result code, which is the low byte of the extended one."""
    return getattr(getattr(error, "orig", None), "sqlite_errorcode", 0) & 0xFF
