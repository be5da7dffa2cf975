"""A cell's replicates one by one. They are not stored, but its seed gives them again anywhere."""

from collections.abc import Iterator

import numpy as np

from corrpower.aggregator.snapshot import Row, Snapshot, records
from corrpower_schema.errors import ConflictError, InputError
from corrpower_schema.measures import Array, Outcomes
from corrpower_schema.spec.fields import shown
from corrpower_schema.truth import Truth
from corrpower_schema.work import Assignment, Work
from corrpower_worker.catalog import catalog
from corrpower_worker.execution.counting import chunk_outcomes
from corrpower_worker.execution.engine_version import ENGINE_VERSION, check_streams

_MAX_ROWS = 2_000_000


def replicate_rows(cell: Snapshot, first: int | None = None) -> list[Row]:
    """One for each test, alpha and replicate of a snapshot of one cell."""
    rows: list[Row] = []
    values = cell.truths["value"][0].astype(float)
    for t, a, found in _recomputed(cell, first):
        count, limits = len(found.estimate), found.limits
        columns = {
            "cell": cell.cells[0].number,
            "test": np.array(cell.tests[t].label, object),
            "alpha": cell.alphas[a],
            "replicate": np.arange(count),
            "statistic": found.estimate,
            "p_value": found.p_value,
            "rejected": found.rejected.astype(int),
            "ci_low": None if limits is None else limits[0],
            "ci_high": None if limits is None else limits[1],
            "population_value": values[t],
        }
        own = records({k: np.broadcast_to(np.asarray(v), count) for k, v in columns.items()})
        rows += own[: cell.planned[0, t, a]]
    return rows


def p_values(cell: Snapshot, first: int) -> Array:
    """[test, replicate] of a snapshot of one cell."""
    return np.array([found.p_value for _, a, found in _recomputed(cell, first) if a == 0])


def _recomputed(cell: Snapshot, first: int | None) -> Iterator[tuple[int, int, Outcomes]]:
    """With the places of the test and the alpha."""
    work = _work(cell, first)
    places = np.ndindex(len(cell.tests), len(cell.alphas))
    for (t, a), (_, _, found) in zip(places, chunk_outcomes(work, catalog()), strict=True):
        done, stored = (cell.totals[name][0, t, a] for name in ("replicates", "rejections"))
        rejections = found.rejected[: int(done)].sum()
        if done == cell.planned[0, t, a] <= work.stop and rejections != stored:
            raise ConflictError(
                f"{cell.tests[t].label} rejects {rejections} times here, but did so "
                f"{stored:.0f} times in the study; install the code that the study was made with"
            )
        yield t, a, found


def _work(cell: Snapshot, first: int | None) -> Work:
    if cell.status.engine_version != ENGINE_VERSION:
        raise ConflictError(
            f"the study was made by engine version {cell.status.engine_version}, and this is "
            f"{ENGINE_VERSION}; run its spec again to get its replicates"
        )
    check_streams()
    planned, ((_, scenario, n, _),) = cell.spec["replicates"], cell.cells
    try:
        catalog().scenario(cell.entries[scenario])
        for test in cell.tests:
            catalog().test(test.entry)
    except InputError as error:
        if names := cell.software.get("functions"):
            raise InputError(
                "replicates are computed again from the seed, which takes the study's Python "
                f"functions ({names}), and a study does not store those"
            ) from None
        raise InputError(
            f"replicates are computed again here, which takes the study's plug-ins: {error}"
        ) from None
    count = int(cell.planned.max()) if first is None else first
    if not (isinstance(count, int) and 1 <= count <= planned):
        raise InputError(f"must be from 1 to {planned}, got {shown(first)}", "first")
    if count * len(cell.tests) * len(cell.alphas) > _MAX_ROWS:
        raise InputError(f"that is over {_MAX_ROWS:,} rows; choose fewer with `first` or `where`")
    return Work(
        cell.spec["seed"],
        cell.spec.get("resampling_risk"),
        cell.entries[scenario],
        n,
        0,
        count,
        [Assignment(test.key, test.entry, cell.alphas) for test in cell.tests],
        {test.key: Truth(False) for test in cell.tests},  # not exact, so p-values come in full
        adjusts=True,
    )
