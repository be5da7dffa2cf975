"""Which intervals hold their level, and which of those is the shortest."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy.special import bdtrc

from corrpower.aggregator.design import TestInfo
from corrpower.analysis.grid import Grid
from corrpower.analysis.validity import FALSE_ALARM, LIBERAL
from corrpower_schema.measures import Z_95, wilson
from corrpower_schema.spec.fields import digest

INTERVAL_OPTIONS = ("interval", "resamples", "max_width")
_TEST_OPTIONS = ("against", "within", "alternative", "method", "permutations")
_SAME_COEFFICIENT = {"pearson_permutation": "pearson"}


class IntervalStanding(BaseModel):
    test: str
    family: int
    """Intervals of one coefficient and side share it; only their widths can be compared."""
    status: Literal["holds", "unclear", "fails"]
    lowest_coverage: float
    cell: int
    """Where that is."""
    doubtful_cell: int
    """Where the 95% interval of the coverage reaches lowest."""
    mean_width: float | None
    """The geometric mean over the cells."""
    shortest: bool = False
    """Whether it holds, and no other of its family that holds is clearly shorter."""


def coefficient_name(test: TestInfo) -> str:
    name: str = test.entry["name"]
    return _SAME_COEFFICIENT.get(name, name)


def coefficient(test: TestInfo) -> str:
    """The same for all tests that estimate one quantity."""
    others = (*INTERVAL_OPTIONS, *_TEST_OPTIONS)
    entry = test.entry | {"name": coefficient_name(test)}
    return digest({key: value for key, value in entry.items() if key not in others})


def interval_standings(grid: Grid) -> list[IntervalStanding]:
    families: dict[tuple[str, str | None], list[int]] = {}
    for t, test in enumerate(grid.snapshot.tests):
        if "interval" in test.entry and grid.replicates[:, t].any():
            families.setdefault((coefficient(test), test.entry.get("alternative")), []).append(t)
    return [s for family, own in enumerate(families.values()) for s in _family(grid, family, own)]


def _family(grid: Grid, family: int, tests: list[int]) -> Iterator[IntervalStanding]:
    width, error = (grid.columns[name][:, tests] for name in ("width", "width_mcse"))
    shared = np.isfinite(width).all(axis=1)
    standings = [_standing(grid, t, family) for t in tests]
    holding = [i for i, standing in enumerate(standings) if standing.status == "holds"]
    # As logarithms, so that the wide intervals of small samples do not decide alone.
    lengths = np.log(np.maximum(width[shared], 1e-300)).sum(axis=0)
    variances = np.square(error[shared] / np.maximum(width[shared], 1e-300)).sum(axis=0)
    for i, standing in enumerate(standings):
        standing.mean_width = float(np.exp(lengths[i] / shared.sum())) if shared.any() else None
        standing.shortest = i in holding and all(
            lengths[i] - lengths[j] <= Z_95 * (variances[i] + variances[j]) ** 0.5 for j in holding
        )
        yield standing


def _standing(grid: Grid, t: int, family: int) -> IntervalStanding:
    """An interval may miss up to Bradley's liberal limit, 1.5 alpha."""
    cells, limit = np.flatnonzero(grid.replicates[:, t]), LIBERAL[1] * grid.alpha
    coverage, trials = grid.columns["coverage"][cells, t], grid.replicates[cells, t]
    misses = np.rint((1 - coverage) * trials)
    fails = bdtrc(misses - 1, trials, min(1, limit)).min() < FALSE_ALARM / len(cells)
    most_misses = wilson(misses, trials)[1]
    holds = (misses <= limit * trials).all() and most_misses.max() <= 2 * grid.alpha
    holds &= trials.size == len(grid.cells)
    return IntervalStanding(
        test=grid.tests[t],
        family=family,
        status="fails" if fails else "holds" if holds else "unclear",
        lowest_coverage=coverage.min(),
        cell=grid.cells[cells[coverage.argmin()]].number,
        doubtful_cell=grid.cells[cells[most_misses.argmax()]].number,
        mean_width=None,
    )
