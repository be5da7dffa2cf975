"""Reads what a study has counted. Totals are summed on demand, never incremented."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select, true

from corrpower_schema.store.database import Record
from corrpower_schema.store.tables import cells, chunks, scenarios, tallies, truths


@dataclass(frozen=True)
class Part:
    """Some of a study's rows, and of their replicates."""

    study: str
    cells: Collection[int]
    tests: Collection[str] | None
    alphas: Collection[float] | None
    """None stands for all."""
    replicates: int


def _among(column: ColumnElement[Any], values: Collection[Any] | None) -> ColumnElement[bool]:
    if values is None:
        return true()
    # Written out, because both databases limit the number of parameters.
    return column.in_(bindparam(None, list(values), expanding=True, literal_execute=True))


def study_cells(connection: Connection, study_id: str) -> Sequence[Record]:
    return connection.execute(
        select(*cells.c["number", "scenario", "n", "population_r"])
        .where(cells.c.study == study_id)
        .order_by(cells.c.scenario, cells.c.n)
    ).all()


def of_scenarios(
    connection: Connection, study_id: str, column: str, numbers: Collection[int] | None = None
) -> dict[int, Any]:
    """Their `key`, `entry` or `factors`, by their numbers."""
    rows = connection.execute(
        select(scenarios.c.number, scenarios.c[column])
        .where(scenarios.c.study == study_id, _among(scenarios.c.number, numbers))
        .order_by(scenarios.c.number)
    )
    return dict(rows.all())


def cell_truths(connection: Connection, part: Part, fields: Sequence[str]) -> Sequence[Record]:
    return connection.execute(
        select(*truths.c["cell", "test", *fields]).where(
            truths.c.study == part.study,
            _among(truths.c.cell, part.cells),
            _among(truths.c.test, part.tests),
        )
    ).all()


def _tallied(part: Part, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    return (
        select(chunks.c.cell, tallies.c.test, tallies.c.alpha, *columns)
        .join_from(chunks, tallies)
        .where(chunks.c.study == part.study, _among(chunks.c.cell, part.cells))
        .where(chunks.c.stop <= part.replicates)
        .where(_among(tallies.c.test, part.tests), _among(tallies.c.alpha, part.alphas))
    )


def totals(connection: Connection, part: Part, names: Sequence[str]) -> Sequence[Record]:
    """Rows of cell, test, alpha, replicates, and the total of each sum."""
    summed = [chunks.c.stop - chunks.c.start, *(tallies.c.sums[name].as_float() for name in names)]
    query = _tallied(part, *map(func.sum, summed))
    return connection.execute(query.group_by(chunks.c.cell, tallies.c.test, tallies.c.alpha)).all()


def histograms(connection: Connection, part: Part, name: str) -> Sequence[Record]:
    """Rows of cell, test, alpha and one chunk's histogram, which may be None."""
    return connection.execute(_tallied(part, tallies.c.histograms[name])).all()


def decisions(connection: Connection, part: Part) -> Sequence[Record]:
    """Rows of cell, test, alpha, start, stop and one chunk's decisions, cell by cell."""
    query = _tallied(part, chunks.c.start, chunks.c.stop, tallies.c.decisions)
    return connection.execute(query.order_by(chunks.c.cell)).all()
