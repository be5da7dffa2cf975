"""What the paragraph of any plan says: of its assumptions, its type I error and its making."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from corrpower_schema.measures import wilson
from corrpower_schema.spec.declarations import ScenarioDeclaration, TestDeclaration
from corrpower_schema.spec.phrases import figure, listed


class Rate(NamedTuple):
    """A type I error, or the share of intervals that miss."""

    value: float
    replicates: int = 0
    """None were needed if it is exact."""
    at_most: bool = False

    @property
    def error(self) -> float:
        return (
            math.sqrt(self.value * (1 - self.value) / self.replicates) if self.replicates else 0.0
        )

    def clearly_over(self, limit: float) -> bool:
        if not self.replicates:
            return self.value > limit
        return bool(wilson(self.value * self.replicates, self.replicates)[0] > limit)


def rounded_r(r: float) -> str:
    """With one more decimal near 0 and 1."""
    return figure(round(r, 3 if 0.01 <= abs(r) <= 0.99 else 4) + 0.0)


def observed(scenario: ScenarioDeclaration, tests: Sequence[TestDeclaration]) -> str:
    """What r is."""
    kind = "Pearson " * any(test.name != "pearson" for test in tests)
    kind += "partial " * bool(scenario.covariate_count)
    outliers = " without outliers" * ("outliers" in scenario.options_in_use())
    return f"observed {kind}correlation{outliers}"


def effect(
    scenario: ScenarioDeclaration, tests: Sequence[TestDeclaration], own: float | None = None
) -> Iterator[str]:
    """Clauses on the strength of the association. `own` is the test's own coefficient."""
    bivariate, factors = scenario.model == "bivariate", scenario.factors()
    if (r := scenario.population().r) is None:
        if bivariate:
            yield scenario.clause("rho")
        return
    as_typed = bivariate and "dependence" not in scenario.options_in_use()
    typed = factors.get("r") if as_typed else None
    value = rounded_r(r) if typed is None else figure(typed)
    if bivariate and (rho := factors.get("rho", r)) != r:
        value += f" (rho = {rounded_r(rho)} between the underlying normal variables)"
    yield f"the {observed(scenario, tests)} was r = {value}"
    if own is not None and rounded_r(own) != rounded_r(r):
        yield f"the test's own coefficient was {rounded_r(own)}"


def assumptions(scenario: ScenarioDeclaration, of_effect: Iterable[str]) -> Iterator[str]:
    bivariate, label = scenario.model == "bivariate", scenario.factors().get("label")
    others = [o for o in scenario.options_in_use() if not (bivariate and o in ("r", "rho"))]
    named = f" (scenario “{label}”)" if label else ""
    clauses = [*of_effect, *map(scenario.clause, others)]
    yield f"In planning{named} we assumed that {listed(clauses)}."
    if not bivariate:
        yield from scenario.explanation()
    elif scenario.normal_theory():
        yield "The variables were taken to be jointly normal."
    else:
        yield "The variables were derived from jointly normal ones."


def type_i_error(
    scenario: ScenarioDeclaration,
    test: TestDeclaration,
    rate: Rate | None,
    dependent_null: bool = False,
) -> str:
    """Which null it is matters: a test that is exact under independence can fail without it."""
    if rate is None:
        return "The test's type I error under these assumptions is unchecked."
    if "within" in test.entry():
        null = "the correlation is at the nearer bound"
    elif "against" in test.entry():
        null = "the correlation is at the null value"
    elif dependent_null:
        null = "X and Y are uncorrelated"
    else:
        null = "X and Y are independent" + " given the covariates" * bool(scenario.covariate_count)
    value = "at most alpha by construction" if rate.at_most else f"{rate.value:.2g}"
    return f"If {null}, and all else is as assumed, the type I error at that n is {value}."


@cache
def software() -> str:
    return f"corrpower {version('corrpower')}"
