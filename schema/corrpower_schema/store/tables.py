"""The database. It holds the truth about every chunk; queue messages are disposable.

Times are seconds since 1970 on the database's clock, so machines need not agree on the time.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(referred_table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

PENDING, QUEUED, RUNNING, DONE, FAILED = "pending", "queued", "running", "done", "failed"
WAITING = "waiting"
"""For the counts that come before it in its cell; see `stages`."""
# Spelled out, because a partial index is not used for a bound parameter.
IN_FLIGHT = text("state IN ('queued', 'running')")


def _part_of_study() -> tuple[Column[Any], Column[Any]]:
    return (
        Column("study", Text, ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True),
        Column("number", Integer, primary_key=True, autoincrement=False),
    )


def _refers_to(column: str, table: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["study", column], [f"{table}.study", f"{table}.number"], ondelete="CASCADE"
    )


studies = Table(
    "studies",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("spec", JSON, nullable=False),
    Column("tests", JSON, nullable=False),
    Column("fingerprint", Text, nullable=False, index=True),
    Column("idempotency_key", Text, unique=True),
    Column("submitted_fingerprint", Text, nullable=False, index=True),
    Column("engine_version", Integer, nullable=False),
    Column("software", JSON, nullable=False),
    Column("created_at", Double, nullable=False, index=True),
    Column("cancelled", Boolean, nullable=False),
    # Estimated seconds handed to workers; the study with the fewest goes next.
    Column("served", Double),
    # The digests of the plug-ins that a worker must have.
    Column("code", JSON),
    # The search of which it is a step.
    Column("search", Text, index=True),
)

searches = Table(
    "searches",
    metadata,
    Column("id", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False, unique=True),
    Column("engine_version", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("state", Text, nullable=False, index=True),
    # Rises with each step, so that two processes cannot both take one.
    Column("revision", Integer, nullable=False),
    # Whether it has Python functions, which only its caller knows.
    Column("private", Boolean, nullable=False),
    Column("question", JSON, nullable=False),
    Column("cases", JSON, nullable=False),
    Column("error", Text),
)

scenarios = Table(
    "scenarios",
    metadata,
    *_part_of_study(),
    Column("key", Text, nullable=False),
    Column("entry", JSON, nullable=False),
    Column("factors", JSON, nullable=False),
    UniqueConstraint("study", "key"),
)

cells = Table(
    "cells",
    metadata,
    *_part_of_study(),
    Column("scenario", Integer, nullable=False),
    Column("n", Integer, nullable=False),
    Column("population_r", Double),
    _refers_to("scenario", "scenarios"),
    UniqueConstraint("study", "scenario", "n"),
    CheckConstraint("n > 0", "n"),
)

# Its other columns are the fields of `Truth`.
truths = Table(
    "truths",
    metadata,
    Column("study", Text, primary_key=True),
    Column("cell", Integer, primary_key=True, autoincrement=False),
    Column("test", Text, primary_key=True),
    Column("null_holds", Boolean, nullable=False),
    Column("on_edge", Boolean, nullable=False),
    Column("direction", Integer, nullable=False),
    Column("measured", Boolean, nullable=False),
    Column("exact", Boolean, nullable=False),
    Column("null_key", BigInteger, nullable=False),
    Column("value", Double),
    _refers_to("cell", "cells"),
)

# Which tests a chunk runs, and at which alphas. An extension adds lists of what is missing.
worklists = Table("worklists", metadata, *_part_of_study(), Column("content", JSON, nullable=False))

chunks = Table(
    "chunks",
    metadata,
    *_part_of_study(),
    Column("cell", Integer, nullable=False),
    Column("worklist", Integer, nullable=False),
    Column("start", Integer, nullable=False),
    Column("stop", Integer, nullable=False),
    Column("cost", Double, nullable=False),
    Column("state", Text, nullable=False, server_default=PENDING),
    # Rises each time the chunk is queued, which voids older messages and leases.
    Column("token", Integer, nullable=False, server_default="0"),
    Column("claims", Integer, nullable=False, server_default="0"),
    Column("queued_at", Double),
    Column("lease_until", Double),
    Column("seconds", Double),
    Column("error", Text),
    # The broker's queue that it was last sent to.
    Column("queue", Text),
    # Of a chunk that waits: its cost if none of its rows had stopped.
    Column("full_cost", Double),
    _refers_to("cell", "cells"),
    _refers_to("worklist", "worklists"),
    UniqueConstraint("study", "cell", "worklist", "start"),
    CheckConstraint("0 <= start AND start < stop", "range"),
    CheckConstraint(
        "state IN ('waiting', 'pending', 'queued', 'running', 'done', 'failed')", "state"
    ),
    CheckConstraint("(state = 'running') = (lease_until IS NOT NULL)", "lease"),
    Index(None, "study", "state", "start", "cell"),
    Index("ix_chunks_in_flight", "queued_at", postgresql_where=IN_FLIGHT, sqlite_where=IN_FLIGHT),
)

_NAMED = JSON().with_variant(JSONB, "postgresql")

tallies = Table(
    "tallies",
    metadata,
    Column("study", Text, primary_key=True),
    Column("chunk", Integer, primary_key=True, autoincrement=False),
    Column("test", Text, primary_key=True),
    Column("alpha", Double, primary_key=True),
    Column("decisions", LargeBinary, nullable=False),
    Column("sums", _NAMED, nullable=False),
    Column("histograms", _NAMED, nullable=False),
    _refers_to("chunk", "chunks"),
)

processes = Table(
    "processes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("slots", Integer, nullable=False),
    Column("engine_version", Integer, nullable=False),
    Column("alive_until", Double, nullable=False),
    # The digests of its plug-ins, and why it cannot work just now.
    Column("code", JSON),
    Column("trouble", Text),
    CheckConstraint("role IN ('worker', 'scheduler')", "role"),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    # A digest of the browser's cookie under the token, so that reading it lets nobody in.
    Column("key", Text, primary_key=True),
    Column("valid_until", Double, nullable=False),
)
