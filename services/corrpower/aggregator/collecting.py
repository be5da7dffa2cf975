"""Takes a snapshot: filters and sums in the database, closes the transaction, then computes."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Connection

from corrpower.aggregator.design import CellInfo, Design, TestInfo, Where
from corrpower.aggregator.matching import Matching, adjusted_power
from corrpower.aggregator.pairing import Decisions, covariance
from corrpower.aggregator.snapshot import Detail, Snapshot
from corrpower_schema.measures import ADJUSTED, DISTRIBUTION, Array, row_measures
from corrpower_schema.settings import Limits
from corrpower_schema.spec.study import Study
from corrpower_schema.store import progress, studies, tallies
from corrpower_schema.store.database import Database, Record
from corrpower_schema.truth import Truth


def take_snapshot(
    database: Database,
    study_id: str,
    engine_version: int,
    limits: Limits,
    where: Where | None = None,
    details: Collection[Detail] = (),
    as_asked: Study | None = None,
) -> Snapshot:
    """With `as_asked`, only what that study asks for, although the stored one has been extended."""
    with database.read() as connection:
        status = progress.status(connection, study_id, engine_version)
        study = studies.get(connection, study_id)
        described = studies.described(as_asked) if as_asked else study._mapping
        spec, cells = described["spec"], tallies.study_cells(connection, study_id)
        whole = _design(connection, study_id, described, cells, as_asked)
        chosen, adjusts = whole.select(where), ADJUSTED.asked_for(spec)
        if adjusts:  # a cell's matching null has its n, but may not pass the filter
            sizes = {whole.cells[c].n for c in chosen.cells}
            chosen = chosen._replace(cells=whole.select({"n": list(sizes)}).cells)
        design = whole.narrowed(chosen)
        numbers = None if len(design.cells) == len(cells) else [c.number for c in design.cells]
        keys = [test.key for test in design.tests]
        part = tallies.Part(study_id, numbers, keys, design.alphas, spec["replicates"])
        details = [d for d in details if _bytes(d, design, part) <= limits.max_detail_bytes]
        measures = row_measures(spec) + [DISTRIBUTION] * ("distributions" in details)
        names = [name for measure in measures for name in measure.sums]

        entries = tallies.of_scenarios(connection, study_id, "entry", numbers and design.levels)
        truths = tallies.cell_truths(connection, part, Truth._fields)
        totals = tallies.totals(connection, part, names)
        decisions = tallies.decisions(connection, part) if "pairing" in details else None
        one_alpha = replace(part, alphas=design.alphas[:1])  # each stores the same histograms
        wanted = {"estimate": "distributions" in details, "p_value": adjusts}
        histograms = {n: tallies.histograms(connection, one_alpha, n) for n in wanted if wanted[n]}

    axes = _Axes(design)
    summed = axes.arranged(totals, 3, ["replicates", *names], np.nan)
    snapshot = Snapshot.model_construct(
        **dict(design),
        status=status,
        spec=spec,
        software=study.software,
        entries=entries,
        truths=axes.arranged(truths, 2, Truth._fields),
        totals=summed | {"replicates": np.nan_to_num(summed["replicates"])},
        covariance=None if decisions is None else axes.covariance(decisions),
        histogram=axes.histogram(histograms["estimate"], DISTRIBUTION.bins)
        if wanted["estimate"]
        else None,
    )
    if adjusts:
        _adjust(snapshot, axes.histogram(histograms["p_value"], ADJUSTED.bins))
    return snapshot.only(where) if where else snapshot


def _adjust(snapshot: Snapshot, p_values: Array) -> None:
    """Fills in the adjusted rates. A test whose size is exact keeps its power as it is."""
    truths, totals = snapshot.truths, snapshot.totals
    rate, error = totals["adjusted_rate"], totals["adjusted_mcse"]
    with np.errstate(invalid="ignore", divide="ignore"):
        power = (totals["rejections"] - totals["wrong_sign"]) / totals["replicates"]
        kept = truths["exact"] & ~truths["null_holds"]
        rate[kept], error[kept] = (
            power[kept],
            np.sqrt(power * (1 - power) / totals["replicates"])[kept],
        )
    nulls = Matching(truths, [cell.n for cell in snapshot.cells]).pooled(p_values)
    for c, t in np.argwhere(~truths["exact"] & ~truths["null_holds"]):
        for a, alpha in enumerate(snapshot.alphas):
            rate[c, t, a], error[c, t, a] = adjusted_power(p_values[c, t], nulls[c, t], alpha)


def _design(
    connection: Connection,
    study_id: str,
    described: Any,
    cells: Sequence[Record],
    as_asked: Study | None,
) -> Design:
    levels = tallies.of_scenarios(connection, study_id, "factors")
    if as_asked:
        keys = tallies.of_scenarios(connection, study_id, "key")
        levels = {
            number: own for number, own in levels.items() if keys[number] in as_asked.scenarios
        }
        cells = [cell for cell in cells if cell.scenario in levels and cell.n in as_asked.spec.n]
    return Design.model_construct(
        factors=list(dict.fromkeys(itertools.chain(*levels.values()))),
        levels=levels,
        cells=list(map(CellInfo._make, cells)),
        tests=[TestInfo(**test) for test in described["tests"]],
        alphas=described["spec"]["alpha"],
    )


def _bytes(detail: Detail, design: Design, part: tallies.Part) -> int:
    pairing = len(design.alphas) * (8 * len(design.tests) + part.replicates // 8)
    each = pairing if detail == "pairing" else 8 * DISTRIBUTION.bins
    return len(design.cells) * len(design.tests) * each


class _Axes:
    """Turns records that start with a cell, a test and perhaps an alpha into arrays."""

    def __init__(self, design: Design) -> None:
        keys = [c.number for c in design.cells], [t.key for t in design.tests], design.alphas
        self._places: list[dict[Any, int]] = [{k: p for p, k in enumerate(own)} for own in keys]
        self._shape = tuple(map(len, self._places))

    def arranged(
        self, records: Sequence[Record], axes: int, names: Sequence[str], missing: Any = 0
    ) -> dict[str, Array]:
        columns = list(zip(*records, strict=True)) or [()] * (axes + len(names))
        places = [
            np.fromiter(map(own.__getitem__, keys), np.intp)
            for own, keys in zip(self._places, columns[:axes], strict=False)
        ]
        arrays = {}
        for name, column in zip(names, columns[axes:], strict=True):
            values = np.array(column, float if missing or None in column else None)
            arrays[name] = np.full(self._shape[:axes], missing, values.dtype)
            arrays[name][*places] = values
        return arrays

    def covariance(self, records: Sequence[Record]) -> Array:
        (cell_places, test_places, alpha_places), (cells, tests, alphas) = self._places, self._shape
        matrices = np.zeros((cells, alphas, tests, tests))
        for cell, own in itertools.groupby(records, key=lambda record: record[0]):
            parts = (Decisions(alpha_places[a], test_places[t], *rest) for _, t, a, *rest in own)
            matrices[cell_places[cell]] = covariance(parts, alphas, tests)
        return matrices

    def histogram(self, records: Sequence[Record], bins: int) -> Array:
        counts = np.zeros((*self._shape[:2], bins), np.int32)
        for cell, test, _, histogram in records:
            counts[self._places[0][cell], self._places[1][test]] += np.int32(histogram or 0)
        return counts
