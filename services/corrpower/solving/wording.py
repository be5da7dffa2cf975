"""A case's answer as a row, and as a paragraph for a preregistration or the reason for none."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

from corrpower.analysis.validity import LIBERAL, TOO_HIGH
from corrpower.solving.cases import COLUMNS, Case
from corrpower.solving.crossing import Found
from corrpower.solving.goal import Solution
from corrpower_schema.measures import wilson
from corrpower_schema.spec.declarations import ScenarioDeclaration
from corrpower_schema.spec.phrases import counted, figure, listed, percent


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


@dataclass(frozen=True)
class Outcome:
    found: Found
    size: int
    """The one that was found, or else the largest that was tried."""
    error_rate: Rate | None
    curve: list[tuple[float, float]]
    replicates: int = 0
    """None were needed if it is exact."""
    falls_again: tuple[float, float] | None = None


def refusal(case: Case) -> Solution | None:
    """Where the null hypothesis holds, there is nothing to search for."""
    if case.n is not None or case.goal.width or not (truth := case.truth(case.smallest)).null_holds:
        return None
    entry, population = case.test.entry(), case.scenario.population()
    value = population.r if truth.value is None else truth.value
    assumed = "the correlation" + ("" if value is None else f", {value:.3g},")
    if "within" in entry:
        cause = f"{assumed} does not lie inside ±{figure(entry['within'])}"
    elif truth.on_edge:
        cause = (
            "X and Y are independent" if population.independent else f"{assumed} is the null value"
        )
    else:
        side, null = entry.get("alternative", "one-sided"), entry.get("against")
        low, high = (
            ("negative", "positive") if null is None else (f"below {null:g}", f"above {null:g}")
        )
        cause = f"{assumed} is {high if side == 'less' else low}, but the alternative is {side}"
    sentence = (
        f"The null hypothesis holds for {case.label}, so there is no power to reach: {cause}."
    )
    row = _row(case, case.scenario) | {"sentence": sentence}
    return Solution(row=row, headline="No sample size will do", usable=False, curve=[])


def _row(case: Case, scenario: ScenarioDeclaration) -> dict[str, Any]:
    row = {"model": scenario.model, **scenario.factors(), **dict.fromkeys(COLUMNS)}
    row |= {"test": case.label, "alpha": case.alpha, "target": case.goal.target}
    row |= {"n": case.n, "population_r": scenario.population().r}
    if case.n is not None:
        row |= dict.fromkeys(["r", "r_low", "r_high"])
    if case.goal.width:
        row |= {"width": case.goal.width}
        row |= dict.fromkeys(["assurance", "assurance_mcse", "coverage", "coverage_mcse"])
    return row


def solution(case: Case, outcome: Outcome) -> Solution:
    found, (scenario, n), wrong = outcome.found, case.at(outcome.size), outcome.error_rate
    row = _row(case, scenario) | {"method": "simulation" if outcome.replicates else "exact"}
    if found.size is None:
        row["sentence"] = _out_of_reach(case, outcome)
        return Solution(row=row, headline="Out of reach", usable=False, curve=outcome.curve)
    ends = [end and case.unknown(end) for end in (found.size, found.low, found.high)]
    if case.n is None:
        row |= dict(zip(["n", "n_low", "n_high"], ends, strict=True))
    else:
        ends = [end and round(end, 4) for end in ends]
        ends[1:] = ends[1:] if (ends[0] or 0) >= (ends[1] or 0) else ends[:0:-1]
        row |= dict(zip(["r", "r_low", "r_high"], ends, strict=True))
    name = "assurance" if case.goal.width else "power"
    row |= {name: found.rate, f"{name}_mcse": found.error, "recruit": case.goal.recruits(n)}
    if wrong and case.goal.width:
        row |= {"coverage": 1 - wrong.value, "coverage_mcse": wrong.error}
    elif wrong:
        row |= {"type_i_error": wrong.value, "type_i_error_mcse": wrong.error}
    answer = f"n = {n:,}" if case.n is None else f"r = {row['r']:.3f}"
    if wrong and wrong.clearly_over((LIBERAL[1] if case.goal.width else TOO_HIGH) * case.alpha):
        kind = "interval" if case.goal.width else "test"
        fault = (
            f"covers only {1 - wrong.value:.3f}"
            if case.goal.width
            else f"has a type I error of {wrong.value:.2g}"
        )
        headline = f"Do not plan on this {kind} here"
        row["sentence"] = (
            f"{headline}: at alpha = {figure(case.alpha)} and n = {n:,}, {case.label} {fault}. It "
            f"would reach its {name} at {answer}, but its results could not be trusted."
        )
        return Solution(row=row, headline=headline, usable=False, curve=outcome.curve)
    row["sentence"] = " ".join(_paragraph(case, scenario, row, outcome))
    recruit = f" (recruit {case.goal.recruits(n):,})" * bool(case.goal.dropout and case.n is None)
    return Solution(row=row, headline=answer + recruit, usable=True, curve=outcome.curve)


def _out_of_reach(case: Case, outcome: Outcome) -> str:
    (scenario, n), goal = case.at(outcome.size), case.goal
    population, rate = scenario.population(), outcome.found.rate
    aim = (
        f"a width of {figure(goal.width)} in {percent(goal.target)} of samples"
        if goal.width
        else f"a power of {goal.target:g}"
    )
    if case.n is not None:
        return (
            f"With n = {n:,}, {case.label} does not reach {aim} at any correlation: at r = "
            f"{population.r:.3f}, the end of the margins' range, it has {rate:.2f}."
        )
    blind = case.test.correlation_tested and not population.direction and not goal.width
    cause = (
        "The relationship is not monotone, and a test of correlation cannot see this shape; "
        "try one of independence, such as dcor."
        if blind
        else "A larger --max-n searches further."
    )
    return f"{case.label} does not reach {aim} by n = {n:,}, where it has {rate:.2f}. {cause}"


def _paragraph(
    case: Case, scenario: ScenarioDeclaration, row: dict[str, Any], outcome: Outcome
) -> Iterator[str]:
    goal, n, rate = case.goal, row["n"], f"{outcome.found.rate:.3f}"
    level = f"significance level will be alpha = {figure(case.alpha)}"
    if goal.width:
        level = f"confidence level will be {percent(1 - case.alpha)}"
    if goal.comparisons > 1:
        whole = figure(case.alpha * goal.comparisons)
        level += f" (an alpha of {whole} divided among {goal.comparisons:,} comparisons)"
    yield f"We will use {_test(case, scenario.covariate_count)}. The {level}."
    yield from _assumptions(case, scenario)
    if goal.width:
        yield (
            f"With n = {n:,}, the probability that the interval is no wider than "
            f"{figure(goal.width)} is {rate}; no smaller sample reaches {goal.target:g}."
        )
    elif case.n is None:
        yield (
            f"The smallest sample with a power of {goal.target:g} is n = {n:,}, where the power "
            f"is {rate}."
        )
    else:
        yield (
            f"With n = {n:,}, the observed correlation nearest to the null that is detected with a "
            f"power of {goal.target:g} is r = {row['r']:.3f}."
        )
    if goal.dropout:
        lost = percent(goal.dropout)
        yield f"Allowing for {lost} dropout, we will recruit {row['recruit']:,} participants."
    if outcome.falls_again:
        value, fallen = outcome.falls_again
        yield f"More is not better here: at {goal.find} = {value:,.5g} it falls to {fallen:.2f}."
    yield _error_rate(case, outcome.error_rate)
    software = f"corrpower {version('corrpower')}"
    if not outcome.replicates:
        yield f"This was computed from the exact distribution of r, with {software}."
        return
    low, high = (row[f"{goal.find}_{end}"] for end in ("low", "high"))
    ends = [
        f"{end:,}" if case.n is None else f"{end:.3f}" for end in (low, high) if end is not None
    ]
    interval = " to ".join(ends) + " or beyond" * (len(ends) == 1)
    yield (
        f"This was found by simulating {outcome.replicates:,} data sets with {software} and seed "
        f"{case.spec.seed} (95% Monte Carlo interval for {goal.find}: {interval})."
    )


def _test(case: Case, covariates: int) -> str:
    if not covariates:
        return case.test.description()
    partial = f"{case.test.full_name()}, controlling for {counted(covariates, 'covariate')}"
    if getattr(case.test, "method_in_use", None):
        return f"{partial}, with Fisher's z interval for n - {covariates} cases"
    return f"{partial}, with a t test on n - {2 + covariates} degrees of freedom"


def _assumptions(case: Case, scenario: ScenarioDeclaration) -> Iterator[str]:
    options = [option for option in scenario.options_in_use() if option not in ("r", "rho")]
    settings = [f"{scenario.subject(o)} was {scenario.setting(o)}" for o in options]
    if case.n is None and (r := scenario.population().r) is not None:
        partial = "partial " * bool(scenario.covariate_count)
        effect = f"the observed {partial}correlation was r = {r:.3g}"
        if (rho := scenario.factors().get("rho", r)) != r:
            effect += f" (rho = {rho:.3g} between the underlying normal variables)"
        settings.insert(0, effect)
    elif case.n is None and "rho" in scenario.factors():
        settings.insert(0, f"{scenario.subject('rho')} was {scenario.setting('rho')}")
    yield f"In planning we assumed that {listed(settings)}."
    if scenario.model != "bivariate":
        yield from scenario.explanation()


def _error_rate(case: Case, wrong: Rate | None) -> str:
    if wrong is None:
        return "The test's type I error under these assumptions is unchecked."
    if case.goal.width:
        return f"The interval's coverage at that n is {1 - wrong.value:.3f}."
    if wrong.at_most:
        return "The test's type I error is at most alpha by construction."
    return f"Under the matching null hypothesis, the type I error at that n is {wrong.value:.2g}."
