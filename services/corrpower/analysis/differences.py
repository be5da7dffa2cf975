"""Differences in power between tests, with standard errors that allow for their shared data."""

import itertools
from statistics import NormalDist

import numpy as np
from pydantic import BaseModel

from corrpower.analysis.grid import Grid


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


def _z(comparisons: int) -> float:
    return NormalDist().inv_cdf(1 - 0.025 / max(1, comparisons))


class PowerCells:
    """The cells with dependence in which every test has a rate."""

    def __init__(self, grid: Grid) -> None:
        kept = np.flatnonzero((~grid.null & (grid.replicates > 0)).all(axis=1))
        self.tests, self.numbers = grid.tests, [grid.cells[c].number for c in kept]
        self.rates, self._variances = grid.rates[kept], grid.difference_variances[kept]
        # Tests that never disagreed still might: intervals allow for two more disagreements.
        self._floor = 2 / grid.replicates[kept].min(axis=1) ** 2

    def difference(self, a: int, b: int) -> Difference:
        gaps, variances = self.rates[:, a] - self.rates[:, b], self._variances[:, a, b]
        count = len(gaps)
        # Intervals that hold for all cells at once also hold for the largest of them.
        reach = _z(count) * np.sqrt(variances + self._floor)

        def largest(sign: int) -> Estimate:
            c = int(np.argmax(signed := sign * gaps))
            low, high = (signed - reach).max(), (signed + reach).max()
            return Estimate(
                value=signed[c], se=variances[c] ** 0.5, low=low, high=high, cell=self.numbers[c]
            )

        mean, radius = gaps.mean(), _z(1) * (variances + self._floor).sum() ** 0.5 / count
        average = Estimate(
            value=mean, se=variances.sum() ** 0.5 / count, low=mean - radius, high=mean + radius
        )
        return Difference(
            test=self.tests[a],
            other=self.tests[b],
            maximum=largest(1),
            mean=average,
            minimum=-largest(-1),
        )

    def pairs(self) -> list[Difference]:
        """Each pair once, with the test that has more power on average first."""
        ranked = np.argsort(-self.rates.mean(axis=0), kind="stable")
        return list(itertools.starmap(self.difference, itertools.combinations(ranked, 2)))

    def best(self, eligible: list[int]) -> list[Best]:
        found, z = [], _z(len(eligible) - 1)
        for c, number in enumerate(self.numbers if eligible else []):
            rates = self.rates[c]
            ranked = sorted(eligible, key=rates.__getitem__, reverse=True)
            reach = z * np.sqrt(self._variances[c, ranked[0]] + self._floor[c])
            tied = [self.tests[t] for t in ranked if rates[ranked[0]] - rates[t] <= reach[t]]
            found.append(Best(cell=number, rate=rates[ranked[0]], tests=tied))
        return found
