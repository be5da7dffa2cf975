"""Reads the stored counts. Totals are summed on demand, never incremented."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from corrpower_schema.database import Record
from corrpower_schema.tables import cells, chunks, counts, scenarios

Key = tuple[int, str, float]
"""A cell's number, a test's key and an alpha."""


def described_cells(connection: Connection, study_id: str) -> Sequence[Record]:
    return connection.execute(
        select(*cells.c["number", "scenario", "n"], *scenarios.c["factors", "kind", "population_r"])
        .join_from(cells, scenarios)
        .where(cells.c.study == study_id)
        .order_by(cells.c.scenario, cells.c.n)
    ).all()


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
