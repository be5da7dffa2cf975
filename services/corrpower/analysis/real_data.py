"""Tests pairs of a researcher's own variables for association."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from corrpower.aggregator.snapshot import Row
from corrpower.analysis.apa import UNSIGNED, apa_line, direction
from corrpower.analysis.single import run_test
from corrpower.inputs.values import Column
from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings
from corrpower_schema.spec.phrases import listed
from corrpower_schema.spec.study import StudyTest, label_tests
from corrpower_worker.arrays import Floats
from corrpower_worker.association.intervals.coefficient import CoefficientTest
from corrpower_worker.association.kinds import AssociationTest
from corrpower_worker.catalog import catalog

_ADVISED = {"dcor": "primary", "pearson": "exploratory", "mi_kde": "exploratory"}
_UNASKED_SECONDS = 2.0
"""The most that a bootstrap which nobody asked for may take, for one pair and test."""


@dataclass(frozen=True)
class Battery:
    """The tests that every pair gets. Without any: dcor, and for exploration pearson and mi_kde;
    or with covariates, pearson."""

    tests: Sequence[object] | None
    permutations: int
    seed: int
    alpha: float
    given: Sequence[Column] = ()

    def run(self, pairs: Sequence[tuple[Column, Column]]) -> tuple[list[Row], list[str]]:
        """A row for each pair and test, and notes on them."""
        advised = {"pearson": "primary"} if self.given else _ADVISED
        if not (isinstance(self.alpha, float) and 0 < self.alpha < 0.5):
            raise InputError(f"alpha must be above 0 and below 0.5, got {self.alpha!r}")
        try:
            entries = self.tests or advised
            chosen = label_tests([t for e in entries for t in catalog().labelled_tests(e)])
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
                try:
                    found, remarks = self._test(test, xs, ys, given)
                except InputError as error:
                    raise InputError(f"{pair}; {error}") from None
                row = {"test": test.label, "n": n}
                row |= {key: found.pop(key) for key in ("statistic", "p_value")}
                role = {} if self.tests else {"role": advised[test.label]}
                names = {"x": x.name, "y": y.name, "p_adjusted": None}
                partial = {"given": ", ".join(controls)} if controls else {}
                rows.append(row | role | {"incomplete": incomplete} | names | partial | found)
                notes += remarks
        for test in chosen:
            family = [row for row in rows if row["test"] == test.label]
            _adjust([row for row in family if row["p_value"] is not None])
            for row in family:
                row["apa"] = apa_line(test.test, row, self.alpha, len(pairs) > 1)
        if unsigned := [test.label for test in chosen if test.test.name in UNSIGNED]:
            notes.append(f"No sign, and so no direction: {listed(unsigned)}.")
        if len(pairs) > 1:
            notes.append("p_adjusted has Holm's adjustment across the pairs, within each test.")
        if any(row["p_value"] is None for row in rows):
            cause = "(nearly) constant" + ", or follows from the covariates" * bool(controls)
            notes.append(f"A test without a value is undefined: a variable is {cause}.")
        return rows, notes

    def _test(
        self, chosen: StudyTest, xs: Floats, ys: Floats, given: list[Floats]
    ) -> tuple[Row, list[str]]:
        test, alpha, notes = chosen.test, self.alpha, []
        assert isinstance(test, AssociationTest)
        test = test.with_default_permutations(self.permutations)
        options: dict[str, Any] = {"permutations": self.permutations} | test.entry()
        method = None
        if isinstance(test, CoefficientTest):
            alpha *= 2 if test.within else 1  # the interval that decides equivalence
            if not test.method_in_use and (why := _why_no_interval(test, len(xs), len(given))):
                notes.append(f"{chosen.label} has no interval: {why}.")
            else:
                method = options["interval"] = test.method_in_use or test.methods[0]
        name = options.pop("name")
        result = run_test(xs, ys, name, seed=self.seed, alpha=alpha, given=given, **options)
        statistic, p, low, high = (
            None if math.isnan(value) else value
            for value in (result.statistic, result.pvalue, *(result.interval or [math.nan] * 2))
        )
        if p and (count := test.permutation_count) and math.isclose(p, 1 / (count + 1)):
            notes.append(
                f"The p-value of {chosen.label} is at its floor: {count:,} permutations can give "
                "none smaller. More may lower it."
            )
        found = {
            "statistic": statistic,
            "p_value": p,
            "df": result.df,
            "ci_low": low,
            "ci_high": high,
            "ci_level": round(1 - alpha, 12) if method else None,
            "interval": method,
            "direction": direction(test, statistic),
        }
        return found, notes


def _why_no_interval(test: CoefficientTest, n: int, covariates: int) -> str:
    """Why the default interval is left out, if it is."""
    default = test.model_copy(update={"interval": test.methods[0]})
    if n < (fewest := default.min_n + covariates):
        return f"that needs {fewest} rows"
    if (seconds := default.values_kept * default.resample_seconds(n)) > _UNASKED_SECONDS:
        entry = f"{{name: {test.name}, interval: {default.interval}}}"
        return f"its bootstrap would take about {seconds:.0f} s. To get it, ask for {entry}"
    return ""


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
