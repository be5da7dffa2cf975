"""Condenses the decisions and coefficients that chunks have stored."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection

from corrpower.aggregator import result_rows
from corrpower.analysis.data import Covariance, Distribution, ScenarioInfo, StudyData
from corrpower_schema.database import Record
from corrpower_schema.store import studies, totals


def study_data(connection: Connection, study_id: str) -> StudyData:
    study = studies.get(connection, study_id)
    scenarios = [
        ScenarioInfo(entry=e, cells=[]) for e in totals.scenario_entries(connection, study_id)
    ]
    for cell in totals.described_cells(connection, study_id):
        scenarios[cell.scenario].cells.append(cell.number)
    covariances, distributions = [], []
    stored = totals.chunk_counts(connection, study_id)
    for number, records in itertools.groupby(stored, key=lambda record: record.cell):
        parts: dict[tuple[str, float], list[Record]] = defaultdict(list)
        for record in records:
            parts[record.test, record.alpha].append(record)
        for alpha in study.spec["alpha"]:
            matrix = _covariance([parts[test["key"], alpha] for test in study.tests])
            covariances.append(Covariance(cell=number, alpha=alpha, matrix=matrix.tolist()))
        for test in study.tests:
            # Each alpha stores the same coefficients.
            if test["range"] and (
                found := _distribution(parts[test["key"], study.spec["alpha"][0]])
            ):
                distributions.append(Distribution(cell=number, test=test["label"], **found))
    return StudyData(
        id=study_id,
        spec=study.spec,
        software=study.software,
        engine_version=study.engine_version,
        tests=study.tests,
        scenarios=scenarios,
        rows=result_rows(connection, study_id),
        covariances=covariances,
        distributions=distributions,
    )


def _bits(parts: Sequence[Record]) -> tuple[int, int]:
    """The rejected replicates and the finished ones, each as the bits of one integer."""
    rejected = finished = 0
    for part in parts:
        size = part.stop - part.start
        rejected |= int.from_bytes(part.decisions, "little") << part.start
        finished |= ((1 << size) - 1) << part.start
    return rejected, finished


def _covariance(tests: Sequence[Sequence[Record]]) -> Any:
    """Only the replicates that two tests have both finished tie their rates together."""
    bits = list(map(_bits, tests))
    matrix = np.zeros((len(bits), len(bits)))
    for a, b in itertools.combinations_with_replacement(range(len(bits)), 2):
        (rejected_a, done_a), (rejected_b, done_b) = bits[a], bits[b]
        if shared := (done_a & done_b).bit_count():
            expected = (
                (rejected_a & done_b).bit_count() * (rejected_b & done_a).bit_count() / shared
            )
            excess = (rejected_a & rejected_b).bit_count() - expected
            matrix[a, b] = matrix[b, a] = excess / (done_a.bit_count() * done_b.bit_count())
    return matrix


def _distribution(parts: Sequence[Record]) -> dict[str, Any] | None:
    stacked = np.frombuffer(b"".join(part.histogram for part in parts), "<u4")
    if not (count := int(stacked.sum())):
        return None
    mean = math.fsum(part.total for part in parts) / count
    squares = math.fsum(part.total_squares for part in parts) - count * mean**2
    return {
        "count": count,
        "mean": mean,
        "sd": math.sqrt(max(squares, 0) / max(count - 1, 1)),
        "positive": sum(part.positive for part in parts) / count,
        "histogram": stacked.reshape(len(parts), -1).sum(axis=0).tolist(),
    }
