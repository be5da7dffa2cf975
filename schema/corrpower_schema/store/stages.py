"""In a study with a precision, a cell's chunks are cut at the looks. Each waits until the cell is
counted up to the look before it, and then computes only the rows that have not stopped."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, select

from corrpower_schema.precision import SUMS, Precision
from corrpower_schema.store import tallies
from corrpower_schema.store.database import Record
from corrpower_schema.store.tables import DONE, PENDING, WAITING, cells, chunks, worklists
from corrpower_schema.work import Assignment

# Of its cost, for a test that is expected to have stopped before a chunk, but has not yet.
_UNLIKELY = 0.01


class Look:
    """What a cell's counts say at the last look before a replicate."""

    def __init__(
        self, connection: Connection, study_id: str, cell: int, rule: Precision, replicate: int
    ) -> None:
        part = tallies.Part(study_id, [cell], None, None, rule.last_look(replicate))
        rows = tallies.totals(connection, part, SUMS)
        nulls = {t: holds for _, t, holds in tallies.cell_truths(connection, part, ["null_holds"])}
        sums = np.array([row[3:] for row in rows], float).reshape(-1, 1 + len(SUMS))
        totals = dict(zip(("replicates", *SUMS), sums.T, strict=True))
        null_holds = np.array([nulls[row.test] for row in rows], bool)
        keys = [(row.test, row.alpha) for row in rows]
        needed = np.where(null_holds, np.inf, rule.needed(totals))
        self._needed = dict(zip(keys, needed.tolist(), strict=True))
        self._stopped = dict(zip(keys, rule.stopped(totals, null_holds).tolist(), strict=True))

    def still_open(self, worklist: Mapping[str, Any]) -> list[Assignment]:
        return [
            replace(own, alphas=alphas)
            for own in (Assignment(**assignment) for assignment in worklist["assignments"])
            if (alphas := [a for a in own.alphas if not self._stopped.get((own.key, a))])
        ]

    def chance_of_running(self, assignment: Assignment, replicate: int) -> float:
        needed = max(self._needed.get((assignment.key, a), np.inf) for a in assignment.alphas)
        return 1.0 if replicate < needed else _UNLIKELY


def advance(connection: Connection, study_id: str, cell: int, rule: Precision) -> None:
    """Lets the chunks go whose look has come. The caller holds the study's lock, or two chunks
    that end a stage together could each leave this to the other."""
    unfinished = (
        select(*chunks.c["number", "worklist", "start", "state", "full_cost"])
        .where(chunks.c.study == study_id, chunks.c.cell == cell, chunks.c.state != DONE)
        .order_by(chunks.c.start)
    )
    while left := connection.execute(unfinished).all():
        next_look = rule.next_look(left[0].start)
        waiting = [chunk for chunk in left if chunk.state == WAITING]
        if not waiting or waiting[0].start >= next_look:
            return
        look = Look(connection, study_id, cell, rule, left[0].start)
        _revise(connection, study_id, cell, waiting, look, next_look)


def _revise(
    connection: Connection,
    study_id: str,
    cell: int,
    waiting: Sequence[Record],
    look: Look,
    next_look: float,
) -> None:
    """A chunk with no row left is done. The others cost what their rows are likely to need."""
    stored = connection.execute(
        select(worklists.c.number, worklists.c.content, cells.c.n)
        .join_from(worklists, cells, cells.c.study == worklists.c.study)
        .where(cells.c.study == study_id, cells.c.number == cell)
    )
    lists = {
        number: (look.still_open(content), content["shares"].get(str(n)))
        for number, content, n in stored
    }
    changes = []
    for chunk in waiting:
        assignments, shares = lists[chunk.worklist]
        share = sum(shares[a.key] * look.chance_of_running(a, chunk.start) for a in assignments)
        state = DONE if not assignments else PENDING if chunk.start < next_look else WAITING
        changes.append({"chunk": chunk.number, "state": state, "cost": share * chunk.full_cost})
    which = (chunks.c.study == study_id, chunks.c.number == bindparam("chunk"))
    connection.execute(chunks.update().where(*which), changes)
