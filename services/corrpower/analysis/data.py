"""All that is stored about a study, condensed: what conclusions and reports are made from."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from corrpower_schema.errors import InputError
from corrpower_schema.fields import shown

Row = dict[str, Any]


class TestInfo(BaseModel):
    label: str
    entry: dict[str, Any]
    range: tuple[float, float] | None


class ScenarioInfo(BaseModel):
    entry: dict[str, Any]
    cells: list[int]


class Covariance(BaseModel):
    """Of the tests' rates in one cell, which share their data sets."""

    cell: int
    alpha: float
    matrix: list[list[float]]


class Distribution(BaseModel):
    """Of one test's coefficient in one cell, over the replicates where it is defined."""

    cell: int
    test: str
    count: int
    mean: float
    sd: float
    positive: float
    histogram: list[int]
    """Counts in equal bins over the coefficient's range."""


class StudyData(BaseModel):
    id: str
    spec: dict[str, Any]
    software: dict[str, str]
    engine_version: int
    tests: list[TestInfo]
    scenarios: list[ScenarioInfo]
    rows: list[Row]
    covariances: list[Covariance]
    distributions: list[Distribution]


def factor_names(rows: list[Row]) -> list[str]:
    """The columns that describe a scenario."""
    columns = list(rows[0])
    return columns[: columns.index("n")]


def is_partial(rows: list[Row]) -> bool:
    return any(row["replicates"] < row["planned"] for row in rows)


def level_text(value: object) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


class Grid:
    """The rows at one alpha, as matrices with a row for each cell and a column for each test."""

    def __init__(self, data: StudyData, alpha: float | None = None) -> None:
        alphas = data.spec["alpha"]
        if alpha is not None and alpha not in alphas:
            raise InputError(f"the study has alpha {', '.join(map(str, alphas))}, not {alpha}")
        self.data, self.alpha = data, alpha or alphas[0]
        self.tests = [test.label for test in data.tests]
        self.rows = [row for row in data.rows if row["alpha"] == self.alpha]
        self.cells = self.rows[:: len(self.tests)]
        self.null = np.array([cell["kind"] == "type_i_error" for cell in self.cells])
        self.replicates, self.rates = self.column("replicates"), self.column("rate")

    def column(self, name: str) -> Any:
        return np.array([row[name] for row in self.rows], float).reshape(-1, len(self.tests))

    def test_index(self, label: str) -> int:
        for spelling in (str, str.casefold):
            if spelling(label) in (labels := list(map(spelling, self.tests))):
                return labels.index(spelling(label))
        raise InputError(f"the study has no test {shown(label)}; it has {', '.join(self.tests)}")

    @cached_property
    def difference_variances(self) -> Any:
        """[cell, a, b] is the variance of rate a less rate b, with their pairing allowed for."""
        known = {c.cell: c.matrix for c in self.data.covariances if c.alpha == self.alpha}
        unpaired = np.nan_to_num(self.column("mcse")) ** 2
        matrices = np.array(
            [known.get(c["cell"], np.diag(v)) for c, v in zip(self.cells, unpaired, strict=True)]
        )
        own = matrices.diagonal(axis1=1, axis2=2)
        return np.maximum(own[:, :, None] + own[:, None, :] - 2 * matrices, 0)

    @cached_property
    def varying(self) -> list[str]:
        return [f for f in factor_names(self.rows) if len({cell[f] for cell in self.cells}) > 1]

    def scenario_name(self, cell: Row) -> str:
        """The levels that set a scenario apart; a number needs its factor's name."""
        factors = self.varying or factor_names(self.rows)[1:]
        plain = ("model", "relationship", "strength", "error", "distribution")
        return ", ".join(
            str(cell[f])
            if f in plain and isinstance(cell[f], str)
            else f"{f} {level_text(cell[f])}"
            for f in factors
            if cell[f] is not None
        )

    def cell_name(self, cell: Row) -> str:
        return f"{self.scenario_name(cell)}, n = {cell['n']}".removeprefix(", ")
