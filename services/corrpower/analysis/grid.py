"""A snapshot at one alpha, as matrices with a row for each cell and a column for each test."""

from functools import cached_property

import numpy as np

from corrpower.aggregator.design import CellInfo
from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.naming import ranking, reading_order, scenario_names, varying_factors
from corrpower_schema.errors import InputError
from corrpower_schema.measures import Array
from corrpower_schema.spec.fields import shown


class Grid:
    def __init__(self, snapshot: Snapshot, alpha: float | None = None) -> None:
        if alpha is not None and alpha not in snapshot.alphas:
            alphas = ", ".join(map(str, snapshot.alphas))
            raise InputError(f"the study has alpha {alphas}, not {alpha}")
        self.snapshot, self.alpha = snapshot, alpha or snapshot.alphas[0]
        self._layer = snapshot.alphas.index(self.alpha)
        self.columns = {name: own[:, :, self._layer] for name, own in snapshot.columns().items()}
        self.cells, self.tests = snapshot.cells, [test.label for test in snapshot.tests]
        self.null = snapshot.truths["null_holds"]
        self.replicates, self.rates = self.columns["replicates"], self.columns["rate"]
        right = self.columns["rejections"] - np.ma.filled(self.columns["wrong_sign"], 0)
        self.power = np.where(self.null, 0, right) / np.where(
            self.replicates, self.replicates, np.nan
        )
        """Rejections in the right direction. A test has none where its null hypothesis holds."""

    def test_index(self, label: str) -> int:
        label = self.snapshot.full_label(label)
        for spelling in (str, str.casefold):
            if spelling(label) in (labels := list(map(spelling, self.tests))):
                return labels.index(spelling(label))
        raise InputError(f"the study has no test {shown(label)}; it has {', '.join(self.tests)}")

    @cached_property
    def difference_variances(self) -> Array:
        """[cell, a, b] is the variance of rate a less rate b, with their pairing allowed for."""
        matrices = self.snapshot.detail(self.snapshot.covariance)[:, self._layer]
        own = matrices.diagonal(axis1=1, axis2=2)
        return np.asarray(np.maximum(own[:, :, None] + own[:, None, :] - 2 * matrices, 0))

    @cached_property
    def varying(self) -> list[str]:
        found = varying_factors(list(self.snapshot.levels.values()))
        return [factor for factor in self.snapshot.factors if factor in found]

    @cached_property
    def names(self) -> dict[int, str]:
        """By scenario, in the order in which they are best read."""
        numbers, factors = list(self.snapshot.levels), self.snapshot.factors
        levels = [{f: own.get(f) for f in factors} for own in self.snapshot.levels.values()]
        names = scenario_names(levels)
        order = reading_order([[own.get("label"), *own.values()] for own in levels])
        return {numbers[place]: names[place] for place in order}

    @cached_property
    def cells_as_read(self) -> list[CellInfo]:
        ranks = ranking(self.names)
        return sorted(self.cells, key=lambda cell: (ranks[cell.scenario], cell.n))

    def scenario_name(self, cell: CellInfo) -> str:
        return self.names[cell.scenario]

    def cell_name(self, cell: CellInfo) -> str:
        return f"{self.scenario_name(cell)}, n = {cell.n}".removeprefix(", ")
