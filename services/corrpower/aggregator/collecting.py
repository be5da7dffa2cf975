"""Takes a snapshot: filters and sums in the database, a block of cells at a time."""

import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Connection

from corrpower.aggregator.design import CellInfo, Design, TestInfo, Where
from corrpower.aggregator.matching import Matching, adjusted_power
from corrpower.aggregator.pairing import Decisions, covariance
from corrpower.aggregator.snapshot import Detail, Snapshot, View, check_rows
from corrpower_schema.errors import InputError
from corrpower_schema.measures import ADJUSTED, DISTRIBUTION, Array, row_measures
from corrpower_schema.settings import Limits
from corrpower_schema.spec.study import Study
from corrpower_schema.store import progress, studies, tallies
from corrpower_schema.store.database import Database, Record
from corrpower_schema.truth import Truth
from corrpower_worker.execution.engine_version import ENGINE_VERSION

Foresee = Callable[[float], None]
"""Is told roughly how many seconds some work will take before it starts, and may refuse it."""

_BLOCK_BYTES = 20 * 10**6
_RECORD_BYTES = 1000
_SECONDS_PER_BYTE = 2e-8
_REPORT_SECONDS = 5


def take_snapshot(
    database: Database,
    study_id: str,
    limits: Limits,
    where: Where | None = None,
    details: Collection[Detail] = (),
    view: View | None = None,
    foresee: Foresee = lambda seconds: None,
    as_asked: Study | None = None,
) -> Snapshot:
    """With `as_asked`, only what that study asks for, although the stored one has been extended."""
    with database.read() as connection:
        status = progress.status(connection, study_id, ENGINE_VERSION)
        study = studies.get(connection, study_id)
        described = studies.described(as_asked) if as_asked else study._mapping
        spec, cells = described["spec"], tallies.study_cells(connection, study_id)
        whole = _design(connection, study_id, described, cells, as_asked)
        chosen, adjusts = whole.select(where), ADJUSTED.asked_for(spec)
        check_rows(len(chosen.cells) * len(chosen.tests) * len(chosen.alphas), view)
        if adjusts:  # a cell's matching null has its n, but may not pass the filter
            sizes = {whole.cells[c].n for c in chosen.cells}
            chosen = chosen._replace(cells=whole.select({"n": list(sizes)}).cells)
        design = whole.narrowed(chosen)
        sized = {detail: _detail_bytes(detail, design, spec) for detail in details}
        kept = {detail: size for detail, size in sized.items() if size <= limits.max_detail_bytes}
        if view and kept != sized:
            raise _too_detailed(max(sized.values()), limits)
        rows = len(design.cells) * len(design.tests) * len(design.alphas)
        size = rows * _RECORD_BYTES + sum(kept.values())
        foresee(size * _SECONDS_PER_BYTE + _REPORT_SECONDS * (view == "report"))

        scenarios = None if len(design.cells) == len(cells) else design.levels
        entries = tallies.of_scenarios(connection, study_id, "entry", scenarios)
        arrays: dict[str, Array] = {}
        step = max(1, len(design.cells) * _BLOCK_BYTES // size)
        for first in range(0, len(design.cells), step):
            block = design.model_copy(update={"cells": design.cells[first : first + step]})
            for name, array in _read(connection, study_id, spec, block, kept).items():
                if not first:
                    arrays[name] = np.empty((len(design.cells), *array.shape[1:]), array.dtype)
                arrays[name][first : first + step] = array

    p_values = arrays.pop("p_values", None)
    snapshot = Snapshot.model_construct(
        **dict(design),
        status=status,
        spec=spec,
        software=study.software,
        entries=entries,
        truths={name: arrays.pop(name) for name in Truth._fields},
        covariance=arrays.pop("covariance", None),
        histograms=arrays.pop("histograms", None),
        totals=arrays,
    )
    if p_values is not None:
        _adjust(snapshot, p_values)
    return snapshot.only(where) if where else snapshot


def _read(
    connection: Connection, study_id: str, spec: Any, block: Design, details: Collection[Detail]
) -> dict[str, Array]:
    """Arrays whose first axis is the cell. As records, they take many times the memory."""
    numbers, keys = [cell.number for cell in block.cells], [test.key for test in block.tests]
    part = tallies.Part(study_id, numbers, keys, block.alphas, spec["replicates"])
    measures = row_measures(spec) + [DISTRIBUTION] * ("distributions" in details)
    names, axes = [name for measure in measures for name in measure.sums], _Axes(block)
    found = axes.arranged(
        tallies.totals(connection, part, names), 3, ["replicates", *names], np.nan
    )
    found["replicates"] = np.nan_to_num(found["replicates"])
    found |= axes.arranged(tallies.cell_truths(connection, part, Truth._fields), 2, Truth._fields)
    if "pairing" in details:
        found["covariance"] = axes.covariance(tallies.decisions(connection, part))
    layers = _histogram_layers(block, spec)
    part = replace(part, alphas=block.alphas[:layers])
    if "distributions" in details:
        records = tallies.histograms(connection, part, "estimate")
        found["histograms"] = axes.histograms(records, layers, DISTRIBUTION.bins)
    if ADJUSTED.asked_for(spec):
        records = tallies.histograms(connection, part, "p_value")
        found["p_values"] = axes.histograms(records, layers, ADJUSTED.bins)
    return found


def _histogram_layers(design: Design, spec: Any) -> int:
    """All alphas store the same histograms, unless each stops at a replicate of its own."""
    return len(design.alphas) if spec.get("precision") else 1


def _too_detailed(size: int, limits: Limits) -> InputError:
    return InputError(
        f"this needs {size:,} bytes of decisions or histograms, and the limit is "
        f"{limits.max_detail_bytes:,}. In Python, `results(id, where)` reads fewer cells or tests. "
        "For all, run the command on the study's database with a higher CORRPOWER_MAX_DETAIL_BYTES"
    )


def _adjust(snapshot: Snapshot, p_values: Array) -> None:
    """Fills in the adjusted rates. A test whose size is exact keeps its power as it is."""
    truths, totals = snapshot.truths, snapshot.totals
    rate, error = totals["adjusted_rate"], totals["adjusted_mcse"]
    with np.errstate(invalid="ignore", divide="ignore"):
        power = (totals["rejections"] - totals["wrong_sign"]) / totals["replicates"]
        kept = truths["exact"] & ~truths["null_holds"]
        rate[kept] = power[kept]
        error[kept] = np.sqrt(power * (1 - power) / totals["replicates"])[kept]
    nulls = Matching(truths, [cell.n for cell in snapshot.cells]).pooled(p_values)
    for c, t in np.argwhere(~truths["exact"] & ~truths["null_holds"]):
        for a, alpha in enumerate(snapshot.alphas):
            own = c, t, min(a, p_values.shape[2] - 1)
            rate[c, t, a], error[c, t, a] = adjusted_power(p_values[own], nulls[own], alpha)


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


def _detail_bytes(detail: Detail, design: Design, spec: Any) -> int:
    pairing = len(design.alphas) * (8 * len(design.tests) + spec["replicates"] // 8)
    each = (
        pairing if detail == "pairing" else 8 * DISTRIBUTION.bins * _histogram_layers(design, spec)
    )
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

    def histograms(self, records: Sequence[Record], layers: int, bins: int) -> Array:
        counts = np.zeros((*self._shape[:2], layers, bins), np.int32)
        cells, tests, alphas = self._places
        for cell, test, alpha, histogram in records:
            counts[cells[cell], tests[test], alphas[alpha]] += np.int32(histogram or 0)
        return counts
