"""Differences in power between tests, with standard errors that allow for their shared data."""

import itertools
from statistics import NormalDist

import numpy as np
from pydantic import BaseModel

from corrpower.analysis.grid import Grid
from corrpower.analysis.validity import Sizes
from corrpower_schema.measures import Array


class Estimate(BaseModel):
    """With a paired standard error and a 95% interval."""

    value: float
    se: float
    low: float
    high: float
    cell: int | None = None

    def __neg__(self) -> "Estimate":
        return Estimate(
            value=-self.value, se=self.se, low=-self.high, high=-self.low, cell=self.cell
        )


class Difference(BaseModel):
    """The power of `test` less that of `other`, over the cells with dependence."""

    test: str
    other: str
    maximum: Estimate
    mean: Estimate
    minimum: Estimate


class Best(BaseModel):
    cell: int
    rate: float
    tests: list[str]
    """The valid test with the most power, then those that Monte Carlo error cannot tell from it."""
    checked: bool
    """False if no test is shown to be valid in this cell, and these are only not shown invalid."""


class LossToBest(BaseModel):
    """The most power that a test loses in any cell to the best of the valid tests there."""

    test: str
    worst_loss: Estimate


def _z(comparisons: int) -> float:
    return NormalDist().inv_cdf(1 - 0.025 / max(1, comparisons))


class PowerCells:
    """The cells in which some test has power, and every test has a rate."""

    def __init__(self, grid: Grid, sizes: Sizes | None = None) -> None:
        """With `sizes`, the power that excess size explains is taken off."""
        self._kept = kept = ~grid.null.all(axis=1) & (grid.replicates > 0).all(axis=1)
        self.tests = grid.tests
        self.numbers = [grid.cells[c].number for c in np.flatnonzero(kept)]
        excess, doubt = sizes.excess_power() if sizes else np.zeros((2, *grid.power.shape))
        self.rates, self._doubt = (grid.power - excess)[kept], doubt[kept]
        self._paired = grid.difference_variances[kept]
        self._shared_doubt = [
            (np.bincount(sizes.groups[kept, t], own) ** 2).sum() if sizes else 0
            for t, own in enumerate(self._doubt.T)
        ]
        # Tests that never disagreed still might: intervals allow for two more disagreements.
        self._floor = 2 / grid.replicates[kept].min(axis=1) ** 2

    def _gaps(self, a: int | Array, b: int) -> tuple[Array, Array]:
        """In each cell, the power of a less that of b, and its variance."""
        cells = np.arange(len(self.numbers))
        doubt = (self._doubt[cells, a] ** 2 + self._doubt[:, b] ** 2) * (a != b)
        return self.rates[cells, a] - self.rates[:, b], self._paired[cells, a, b] + doubt

    def _largest(self, gaps: Array, variances: Array) -> Estimate:
        # Intervals that hold for all cells at once also hold for the largest of them.
        c, reach = int(np.argmax(gaps)), _z(len(gaps)) * np.sqrt(variances + self._floor)
        low, high = (gaps - reach).max(), (gaps + reach).max()
        return Estimate(
            value=gaps[c], se=variances[c] ** 0.5, low=low, high=high, cell=self.numbers[c]
        )

    def difference(self, a: int, b: int) -> Difference:
        gaps, variances = self._gaps(a, b)
        variance = self._paired[:, a, b].sum() + self._shared_doubt[a] + self._shared_doubt[b]
        mean, radius = gaps.mean(), _z(1) * (variance + self._floor.sum()) ** 0.5 / len(gaps)
        return Difference(
            test=self.tests[a],
            other=self.tests[b],
            maximum=self._largest(gaps, variances),
            mean=Estimate(
                value=mean, se=variance**0.5 / len(gaps), low=mean - radius, high=mean + radius
            ),
            minimum=-self._largest(-gaps, variances),
        )

    def pairs(self) -> list[Difference]:
        """Each pair once, with the test that has more power on average first."""
        if not self.numbers:
            return []
        ranked = np.argsort(-self.rates.mean(axis=0), kind="stable")
        return list(itertools.starmap(self.difference, itertools.combinations(ranked, 2)))

    def losses_to_best(self, valid: list[int]) -> list[LossToBest]:
        if not (valid and self.numbers):
            return []
        best = np.array(valid)[self.rates[:, valid].argmax(axis=1)]
        return [
            LossToBest(test=test, worst_loss=self._largest(*self._gaps(best, t)))
            for t, test in enumerate(self.tests)
        ]

    def best(self, usable: Array, checked: Array) -> list[Best]:
        """Among the usable tests whose size is checked in the cell, if there are any."""
        found = []
        for c, valid in enumerate(usable & checked[self._kept] if usable.any() else []):
            rates, eligible = self.rates[c], np.flatnonzero(valid if valid.any() else usable)
            ranked = sorted(eligible, key=rates.__getitem__, reverse=True)
            reach = _z(len(ranked) - 1) * np.sqrt(self._paired[c, ranked[0]] + self._floor[c])
            tied = [self.tests[t] for t in ranked if rates[ranked[0]] - rates[t] <= reach[t]]
            found.append(
                Best(cell=self.numbers[c], rate=rates[ranked[0]], tests=tied, checked=valid.any())
            )
        return found
