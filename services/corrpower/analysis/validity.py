"""Whether each test holds its error rate, allowing for Monte Carlo error."""

from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy.special import bdtrc

from corrpower.analysis.grid import Grid

LIBERAL, STRINGENT = (0.5, 1.5), (0.9, 1.1)
"""Bradley's bands, in multiples of alpha."""
TOO_HIGH = 1.2
_FALSE_ALARM = 0.01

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
    """`valid` means that no null cell shows otherwise; `unknown`, that there is none."""
    cells: list[NullRate]


def assess_validity(grid: Grid) -> list[Validity]:
    rejections, low, high = (grid.columns[name] for name in ("rejections", "ci_low", "ci_high"))
    found = []
    for t, test in enumerate(grid.tests):
        nulls = np.flatnonzero(grid.null[:, t] & (grid.replicates[:, t] > 0))
        trials = grid.replicates[nulls, t].astype(int)
        chances = bdtrc(rejections[nulls, t] - 1, trials, min(1, TOO_HIGH * grid.alpha))
        cells = [
            NullRate(
                cell=grid.cells[c].number,
                rate=grid.rates[c, t],
                liberal=_verdict(low[c, t] / grid.alpha, high[c, t] / grid.alpha, LIBERAL),
                stringent=_verdict(low[c, t] / grid.alpha, high[c, t] / grid.alpha, STRINGENT),
                too_high=chance < _FALSE_ALARM / len(nulls),
            )
            for c, chance in zip(nulls, chances, strict=True)
        ]
        invalid = any(cell.too_high for cell in cells)
        status = "unknown" if not cells else "invalid" if invalid else "valid"
        found.append(Validity(test=test, status=status, cells=cells))
    return found


def _verdict(low: float, high: float, band: tuple[float, float]) -> Placing:
    if band[0] <= low and high <= band[1]:
        return "inside"
    return "outside" if high < band[0] or low > band[1] else "unclear"
