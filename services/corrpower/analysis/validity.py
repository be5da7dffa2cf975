"""Whether each test holds its error rate in each scenario, allowing for Monte Carlo error."""

from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy.special import bdtrc, ndtr, ndtri

from corrpower.aggregator.matching import Matching
from corrpower.analysis.grid import Grid
from corrpower_schema.measures import Array, wilson

LIBERAL, STRINGENT = (0.5, 1.5), (0.9, 1.1)
"""Bradley's bands, in multiples of alpha."""
TOO_HIGH = 1.2
FALSE_ALARM = 0.01

Placing = Literal["inside", "outside", "unclear"]


class NullRate(BaseModel):
    """A band's verdict is `unclear` while the 95% interval crosses its edge."""

    cell: int
    rate: float
    liberal: Placing
    stringent: Placing
    too_high: bool
    """Clearly over 1.2 alpha, allowing for the number of null cells."""


class Validity(BaseModel):
    test: str
    status: Literal["valid", "invalid", "unknown"]
    """`valid` means that its size is exact, or shown by a matching null, in every scenario."""
    cells: list[NullRate]
    unchecked: list[int]
    """The cells with power for which neither is so."""


class Sizes:
    """[cell, test]: what is known of the size in each cell's matching null."""

    def __init__(self, grid: Grid) -> None:
        self._grid, truths = grid, grid.snapshot.truths
        self._matching = Matching(truths, [cell.n for cell in grid.cells])
        self._exact = truths["exact"]
        self._trials = self._matching.pooled(grid.replicates)
        self._rejections = self._matching.pooled(grid.columns["rejections"])
        with np.errstate(invalid="ignore", divide="ignore"):
            _, high = wilson(self._rejections, self._trials)
        self.checked = self._exact | ((self._trials > 0) & (high <= LIBERAL[1] * grid.alpha))
        if grid.snapshot.first_engine:  # it stored no matches, and let any null cell serve
            self.checked[:] = (grid.null & (grid.replicates > 0)).any(axis=0)
            self._trials[:] = 0

    def validity(self) -> list[Validity]:
        return [self._validity(t) for t in range(len(self._grid.tests))]

    def _validity(self, t: int) -> Validity:
        grid, alpha = self._grid, self._grid.alpha
        rejections, low, high = (grid.columns[c][:, t] for c in ("rejections", "ci_low", "ci_high"))
        nulls = np.flatnonzero(grid.null[:, t] & (grid.replicates[:, t] > 0))
        chances = bdtrc(rejections[nulls] - 1, grid.replicates[nulls, t], min(1, TOO_HIGH * alpha))
        # Away from the null's edge a low rate is right.
        floor = grid.snapshot.truths["on_edge"][:, t]
        cells = [
            NullRate(
                cell=grid.cells[c].number,
                rate=grid.rates[c, t],
                liberal=_placing(
                    low[c] / alpha, high[c] / alpha, LIBERAL[0] * floor[c], LIBERAL[1]
                ),
                stringent=_placing(
                    low[c] / alpha, high[c] / alpha, STRINGENT[0] * floor[c], STRINGENT[1]
                ),
                too_high=chance < FALSE_ALARM / len(nulls),
            )
            for c, chance in zip(nulls, chances, strict=True)
        ]
        # In a study of nulls alone, each is the scenario that the test is to be valid for.
        relevant = ~grid.null[:, t] if not grid.null[:, t].all() else np.ones_like(floor)
        unchecked = [grid.cells[c].number for c in np.flatnonzero(relevant & ~self.checked[:, t])]
        invalid = any(cell.too_high for cell in cells)
        status = "invalid" if invalid else "unknown" if unchecked else "valid"
        return Validity(test=grid.tests[t], status=status, cells=cells, unchecked=unchecked)

    def excess_power(self) -> tuple[Array, Array]:
        """The power that a size above alpha explains, and its standard error.

        Moving a test's cut-off shifts the normal quantiles of size and power about equally.
        Only tests whose nulls, all together or singly, point to such a size are charged.
        """
        grid, alpha = self._grid, self._grid.alpha
        known = (self._trials > 0) & ~self._exact
        trials = np.maximum(self._trials, 1)
        size = np.where(known, self._rejections / trials, alpha).clip(alpha, 1 - 1e-9)
        error = np.sqrt(alpha * (1 - alpha) / trials)
        nulls = grid.snapshot.truths["on_edge"] & known
        surplus = (nulls * (grid.columns["rejections"] - alpha * grid.replicates)).sum(axis=0)
        spread = np.sqrt(alpha * (1 - alpha) * (nulls * grid.replicates).sum(axis=0))
        charged = known & ((surplus > 1.645 * spread) | (size > alpha + 3 * error)) & ~grid.null
        quantile = ndtri(np.nan_to_num(grid.power).clip(1e-9, 1 - 1e-9)) + ndtri(alpha)
        fair, fairer = (
            ndtr(quantile - ndtri(np.minimum(s, 1 - 1e-9))) for s in (size, size + error)
        )
        excess = np.where(charged & (size > alpha), grid.power - fair, 0)
        return excess, np.where(charged, fair - fairer, 0)

    @property
    def groups(self) -> Array:
        """Cells in one group rest on the same null cells, and so share that error."""
        return self._matching.groups


def _placing(low: float, high: float, floor: float, ceiling: float) -> Placing:
    if floor <= low and high <= ceiling:
        return "inside"
    return "outside" if high < floor or low > ceiling else "unclear"
