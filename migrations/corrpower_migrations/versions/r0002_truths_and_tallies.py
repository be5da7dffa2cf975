"""Give each test its own truth in a cell, and store sums by name, searches and sign-ins."""

import struct
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0002"
down_revision = "0001"

_NAMED = sa.JSON().with_variant(JSONB, "postgresql")
_SUMS = ("rejections", "undefined", "positive", "total", "total_squares")


def upgrade() -> None:
    _move_kinds_to_truths()
    _move_counts_to_tallies()
    op.create_index(op.f("ix_studies_submitted_fingerprint"), "studies", ["submitted_fingerprint"])
    op.add_column("studies", sa.Column("code", sa.JSON()))
    op.add_column("chunks", sa.Column("queue", sa.Text()))
    op.add_column("processes", sa.Column("code", sa.JSON()))
    op.add_column("processes", sa.Column("trouble", sa.Text()))
    _add_searches()
    _add_sign_ins()
    _let_chunks_wait()


def _let_chunks_wait() -> None:
    states = "state IN ('waiting', 'pending', 'queued', 'running', 'done', 'failed')"
    with op.batch_alter_table("chunks") as chunks:
        chunks.add_column(sa.Column("full_cost", sa.Double()))
        chunks.drop_constraint(op.f("ck_chunks_state"), type_="check")
        chunks.create_check_constraint(op.f("ck_chunks_state"), states)


def _add_sign_ins() -> None:
    op.create_table(
        "sign_ins",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("valid_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_sign_ins")),
    )


def _add_searches() -> None:
    op.create_table(
        "searches",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("engine_version", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("question", sa.JSON(), nullable=False),
        sa.Column("cases", sa.JSON(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_searches")),
        sa.UniqueConstraint("fingerprint", name=op.f("uq_searches_fingerprint")),
    )
    op.create_index(op.f("ix_searches_state"), "searches", ["state"])
    op.add_column("studies", sa.Column("search", sa.Text()))
    op.create_index(op.f("ix_studies_search"), "studies", ["search"])


def _part_of(table: str, column: str, name: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["study", column], [f"{table}.study", f"{table}.number"], op.f(name), ondelete="CASCADE"
    )


def _move_kinds_to_truths() -> None:
    op.create_table(
        "truths",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("cell", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("null_holds", sa.Boolean(), nullable=False),
        sa.Column("on_edge", sa.Boolean(), nullable=False),
        sa.Column("direction", sa.Integer(), nullable=False),
        sa.Column("measured", sa.Boolean(), nullable=False),
        sa.Column("exact", sa.Boolean(), nullable=False),
        sa.Column("null_key", sa.BigInteger(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        _part_of("cells", "cell", "fk_truths_cells"),
        sa.PrimaryKeyConstraint("study", "cell", "test", name=op.f("pk_truths")),
    )
    studies = sa.table("studies", sa.column("id"), sa.column("tests", sa.JSON))
    copy = sa.text(
        "INSERT INTO truths SELECT study, number, :test, kind = 'type_i_error', "
        "kind = 'type_i_error', 0, false, false, 0, NULL FROM cells WHERE study = :study"
    )
    for study, tests in op.get_bind().execute(studies.select()).all():
        op.get_bind().execute(copy, [{"study": study, "test": test["key"]} for test in tests])
    with op.batch_alter_table("cells") as cells:
        cells.drop_constraint(op.f("ck_cells_kind"), type_="check")
        cells.drop_column("kind")


def _move_counts_to_tallies() -> None:
    tallies = op.create_table(
        "tallies",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("chunk", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("alpha", sa.Double(), nullable=False),
        sa.Column("decisions", sa.LargeBinary(), nullable=False),
        sa.Column("sums", _NAMED, nullable=False),
        sa.Column("histograms", _NAMED, nullable=False),
        _part_of("chunks", "chunk", "fk_tallies_chunks"),
        sa.PrimaryKeyConstraint("study", "chunk", "test", "alpha", name=op.f("pk_tallies")),
    )
    every_count = sa.text("SELECT * FROM counts").execution_options(yield_per=2000)
    for counts in op.get_bind().execute(every_count).mappings().partitions():
        op.get_bind().execute(tallies.insert(), list(map(_tally, counts)))
    op.drop_table("counts")


def _tally(count: sa.RowMapping) -> dict[str, Any]:
    histogram = count["histogram"]
    return {name: count[name] for name in ("study", "chunk", "test", "alpha", "decisions")} | {
        "sums": {name: count[name] for name in _SUMS if count[name] is not None},
        "histograms": {"estimate": struct.unpack("<100I", histogram)} if histogram else {},
    }
