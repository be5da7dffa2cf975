"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "processes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("engine_version", sa.Integer(), nullable=False),
        sa.Column("alive_until", sa.Double(), nullable=False),
        sa.CheckConstraint("role IN ('worker', 'scheduler')", name=op.f("ck_processes_role")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_processes")),
    )
    op.create_table(
        "studies",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("spec", sa.JSON(), nullable=False),
        sa.Column("tests", sa.JSON(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("submitted_fingerprint", sa.Text(), nullable=False),
        sa.Column("engine_version", sa.Integer(), nullable=False),
        sa.Column("software", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("cancelled", sa.Boolean(), nullable=False),
        sa.Column("served", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_studies")),
        sa.UniqueConstraint("idempotency_key", name=op.f("uq_studies_idempotency_key")),
    )
    op.create_index(op.f("ix_studies_created_at"), "studies", ["created_at"], unique=False)
    op.create_index(op.f("ix_studies_fingerprint"), "studies", ["fingerprint"], unique=False)
    op.create_table(
        "scenarios",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("entry", sa.JSON(), nullable=False),
        sa.Column("factors", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study"], ["studies.id"], name=op.f("fk_scenarios_studies"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("study", "number", name=op.f("pk_scenarios")),
        sa.UniqueConstraint("study", "key", name=op.f("uq_scenarios_study_key")),
    )
    op.create_table(
        "worklists",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study"], ["studies.id"], name=op.f("fk_worklists_studies"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("study", "number", name=op.f("pk_worklists")),
    )
    op.create_table(
        "cells",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("scenario", sa.Integer(), nullable=False),
        sa.Column("n", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("population_r", sa.Double(), nullable=True),
        sa.CheckConstraint("kind IN ('type_i_error', 'power')", name=op.f("ck_cells_kind")),
        sa.CheckConstraint("n > 0", name=op.f("ck_cells_n")),
        sa.ForeignKeyConstraint(
            ["study", "scenario"],
            ["scenarios.study", "scenarios.number"],
            name=op.f("fk_cells_scenarios"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["study"], ["studies.id"], name=op.f("fk_cells_studies"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("study", "number", name=op.f("pk_cells")),
        sa.UniqueConstraint("study", "scenario", "n", name=op.f("uq_cells_study_scenario_n")),
    )
    op.create_table(
        "chunks",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("cell", sa.Integer(), nullable=False),
        sa.Column("worklist", sa.Integer(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), server_default="pending", nullable=False),
        sa.Column("token", sa.Integer(), server_default="0", nullable=False),
        sa.Column("claims", sa.Integer(), server_default="0", nullable=False),
        sa.Column("queued_at", sa.Double(), nullable=True),
        sa.Column("lease_until", sa.Double(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "(state = 'running') = (lease_until IS NOT NULL)", name=op.f("ck_chunks_lease")
        ),
        sa.CheckConstraint(
            "state IN ('pending', 'queued', 'running', 'done', 'failed')",
            name=op.f("ck_chunks_state"),
        ),
        sa.CheckConstraint("0 <= start AND start < stop", name=op.f("ck_chunks_range")),
        sa.ForeignKeyConstraint(
            ["study", "cell"],
            ["cells.study", "cells.number"],
            name=op.f("fk_chunks_cells"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["study", "worklist"],
            ["worklists.study", "worklists.number"],
            name=op.f("fk_chunks_worklists"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["study"], ["studies.id"], name=op.f("fk_chunks_studies"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("study", "number", name=op.f("pk_chunks")),
        sa.UniqueConstraint(
            "study", "cell", "worklist", "start", name=op.f("uq_chunks_study_cell_worklist_start")
        ),
    )
    op.create_index(
        "ix_chunks_in_flight",
        "chunks",
        ["queued_at"],
        unique=False,
        postgresql_where=sa.text("state IN ('queued', 'running')"),
        sqlite_where=sa.text("state IN ('queued', 'running')"),
    )
    op.create_index(
        op.f("ix_chunks_study_state_start_cell"),
        "chunks",
        ["study", "state", "start", "cell"],
        unique=False,
    )
    op.create_table(
        "counts",
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("chunk", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("alpha", sa.Double(), nullable=False),
        sa.Column("rejections", sa.Integer(), nullable=False),
        sa.Column("undefined", sa.Integer(), nullable=False),
        sa.Column("decisions", sa.LargeBinary(), nullable=False),
        sa.Column("histogram", sa.LargeBinary(), nullable=True),
        sa.Column("positive", sa.Integer(), nullable=True),
        sa.Column("total", sa.Double(), nullable=True),
        sa.Column("total_squares", sa.Double(), nullable=True),
        sa.CheckConstraint("rejections >= 0 AND undefined >= 0", name=op.f("ck_counts_counts")),
        sa.ForeignKeyConstraint(
            ["study", "chunk"],
            ["chunks.study", "chunks.number"],
            name=op.f("fk_counts_chunks"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("study", "chunk", "test", "alpha", name=op.f("pk_counts")),
    )
