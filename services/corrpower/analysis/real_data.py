"""Tests pairs of a researcher's own variables for association."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from corrpower.aggregator.snapshot import Row
from corrpower.analysis.single import run_test
from corrpower.inputs.values import Column
from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings
from corrpower_schema.spec.phrases import listed
from corrpower_schema.spec.study import label_tests
from corrpower_worker.arrays import Floats
from corrpower_worker.catalog import catalog

_ADVISED = {"dcor": "primary", "pearson": "exploratory", "mi_kde": "exploratory"}


@dataclass(frozen=True)
class Battery:
    """The tests that every pair gets. Without any: dcor, and for exploration pearson and mi_kde;
    or with covariates, pearson."""

    tests: Sequence[object] | None
    permutations: int
    seed: int
    given: Sequence[Column] = ()

    def run(self, pairs: Sequence[tuple[Column, Column]]) -> tuple[list[Row], list[str]]:
        """A row for each pair and test, and notes on them."""
        advised = {"pearson": "primary"} if self.given else _ADVISED
        try:
            chosen = label_tests([(catalog().test(e), None) for e in self.tests or advised])
            for test in chosen if self.given else ():
                test.test.check_covariates()
        except InputError as error:
            raise error.within("--tests") from None
        rows, notes, limits = list[Row](), list[str](), Settings.from_environment()
        controls = [column.name for column in self.given]
        for x, y in pairs:
            every = np.array([column.values for column in (x, y, *self.given)])
            xs, ys, *covariates = every[:, ~np.isnan(every).any(axis=0)]
            n, incomplete = len(xs), every.shape[1] - len(xs)
            pair = f"{x.name} and {y.name}{f', given {listed(controls)}' if controls else ''}"
            pair += f": {n:,} complete rows"
            given = [
                own for both in zip(self.given, covariates, strict=True) for own in _coded(*both)
            ]
            notes.append(f"{pair}; {incomplete:,} incomplete rows left out.")
            for test in chosen:
                optional = not self.tests and advised[test.label] != "primary"
                if optional and n > (largest := test.test.max_n(limits)):
                    notes.append(f"{test.label} is left out: it takes up to {largest:,} rows.")
                    continue
                options: dict[str, Any] = {"permutations": self.permutations, "seed": self.seed}
                options |= test.test.entry()
                try:
                    result = run_test(xs, ys, options.pop("name"), given=given, **options)
                except InputError as error:
                    raise InputError(f"{pair}; {error}") from None
                found = [None if math.isnan(v) else v for v in (result.statistic, result.pvalue)]
                row = {"test": test.label, "n": n, "statistic": found[0], "p_value": found[1]}
                role = {} if self.tests else {"role": advised[test.label]}
                names = {"x": x.name, "y": y.name, "p_adjusted": None}
                partial = {"given": ", ".join(controls), "df": result.df} if controls else {}
                rows.append(row | role | {"incomplete": incomplete} | names | partial)
        for test in chosen:
            _adjust([r for r in rows if r["test"] == test.label and r["p_value"] is not None])
        if len(pairs) > 1:
            notes.append("p_adjusted has Holm's adjustment across the pairs, within each test.")
        if any(row["p_value"] is None for row in rows):
            cause = "(nearly) constant" + ", or follows from the covariates" * bool(controls)
            notes.append(f"A test without a value is undefined: a variable is {cause}.")
        return rows, notes


def _coded(covariate: Column, values: Floats) -> list[Floats]:
    """Categories get an indicator each, but for the first."""
    if not covariate.categorical:
        return [values]
    return [(values == category).astype(np.float64) for category in np.unique(values)[1:]]


def _adjust(family: list[Row]) -> None:
    """Holm's step-down adjustment."""
    highest = 0.0
    for rank, row in enumerate(sorted(family, key=lambda row: row["p_value"])):
        highest = max(highest, (len(family) - rank) * row["p_value"])
        row["p_adjusted"] = min(highest, 1.0)
