"""Reads the stored counts. Totals are summed on demand, never incremented."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from corrpower_schema.database import Record
from corrpower_schema.tables import cells, chunks, counts, scenarios

Key = tuple[int, str, float]
"""A cell's number, a test's key and an alpha."""


def described_cells(connection: Connection, study_id: str) -> Sequence[Record]:
    return connection.execute(
        select(cells, scenarios.c.factors)
        .join_from(cells, scenarios)
        .where(cells.c.study == study_id)
        .order_by(cells.c.scenario, cells.c.n)
    ).all()


def scenario_entries(connection: Connection, study_id: str) -> list[dict[str, Any]]:
    """In the order of their numbers."""
    entries = select(scenarios.c.entry).where(scenarios.c.study == study_id)
    return list(connection.scalars(entries.order_by(scenarios.c.number)))


def chunk_counts(connection: Connection, study_id: str) -> Iterable[Record]:
    """Everything that each chunk has stored, cell by cell, fetched in portions."""
    stored = counts.c[
        "test", "alpha", "decisions", "histogram", "positive", "total", "total_squares"
    ]
    return connection.execute(
        select(*chunks.c["cell", "start", "stop"], *stored)
        .join_from(counts, chunks)
        .where(counts.c.study == study_id)
        .order_by(chunks.c.cell, chunks.c.start)
        .execution_options(yield_per=500)
    )


def totals(connection: Connection, study_id: str) -> dict[Key, tuple[int, int, int]]:
    """Replicates, rejections and undefined results."""
    key = (chunks.c.cell, counts.c.test, counts.c.alpha)
    summed = (chunks.c.stop - chunks.c.start, counts.c.rejections, counts.c.undefined)
    rows = connection.execute(
        select(*key, *map(func.sum, summed))
        .join_from(counts, chunks)
        .where(counts.c.study == study_id)
        .group_by(*key)
    )
    return {(row[0], row[1], row[2]): (int(row[3]), int(row[4]), int(row[5])) for row in rows}
