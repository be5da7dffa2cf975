"""A case's answer as a row, and as a paragraph for a preregistration or the reason for none."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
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


def refusal(case: Case) -> Solution:
    """Where the null hypothesis holds, there is nothing to search for."""
    truth = case.truth(case.smallest)
    entry, population = case.test.entry(), case.scenario.population()
    value = population.r if truth.value is None else truth.value
    assumed = "the correlation" if value == population.r else "its own coefficient"
    assumed += "" if value is None else f", {_rounded(value)},"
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
    row: dict[str, Any] = _row(case, scenario)
    row |= {"method": "simulation" if outcome.replicates else "exact"}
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
    answer = f"n = {n:,}" if case.n is None else f"r = {_rounded(row['r'])}"
    if wrong and wrong.clearly_over((LIBERAL[1] if case.goal.width else TOO_HIGH) * case.alpha):
        kind = "interval" if case.goal.width else "test"
        fault = (
            f"covers only {1 - wrong.value:.3f}"
            if case.goal.width
            else f"has a type I error of {wrong.value:.2g}"
        )
        headline = f"Do not plan on this {kind} here"
        row["sentence"] = (
            f"{headline}: at alpha = {case.alpha:.3g} and n = {n:,}, {case.label} {fault}. It "
            f"would reach its {name} at {answer}, but its results could not be trusted."
        )
        return Solution(row=row, headline=headline, usable=False, curve=outcome.curve)
    row["sentence"] = " ".join(_paragraph(case, scenario, row, outcome))
    recruit = f" (recruit {case.goal.recruits(n):,})" * bool(case.goal.dropout and case.n is None)
    return Solution(row=row, headline=answer + recruit, usable=True, curve=outcome.curve)


def _out_of_reach(case: Case, outcome: Outcome) -> str:
    (scenario, n), goal = case.at(outcome.size), case.goal
    population, rate = scenario.population(), f"{outcome.found.rate:.{goal.digits}f}"
    aim = (
        f"a width of {figure(goal.width)} in {percent(goal.target)} of samples"
        if goal.width
        else f"a power of {figure(goal.target)}"
    )
    if case.n is not None:
        return (
            f"With n = {n:,}, {case.label} does not reach {aim} at any {_sought(case)}: at r = "
            f"{_rounded(population.r or 0)}, the end of the margins' range, it has {rate}."
        )
    tested = None if goal.width else case.test.correlation_tested
    if tested and case.test.truth(population, "zero_correlation").null_holds:
        cause = (
            "The relationship is not monotone, and a test of correlation cannot see this shape; "
            "try one of independence, such as dcor."
        )
    elif tested == "values" and population.r is None:
        cause = "A variable has no finite variance; try a rank test, such as spearman."
    elif replace(case, goal=goal.model_copy(update={"max_n": n + 1})).largest(False) > n:
        cause = "A larger --max-n searches further."
    else:
        cause = "That is the largest n that the limits allow for this test."
    return f"{case.label} does not reach {aim} by n = {n:,}, where it has {rate}. {cause}"


def _rounded(r: float) -> str:
    """With one more decimal near 0 and 1."""
    return figure(round(r, 3 if 0.01 <= abs(r) <= 0.99 else 4) + 0.0)


def _observed(case: Case) -> str:
    """What r is."""
    kind = "Pearson " * (case.test.name != "pearson")
    kind += "partial " * bool(case.scenario.covariate_count)
    return f"observed {kind}correlation" + " without outliers" * (
        "outliers" in case.scenario.options_in_use()
    )


def _sought(case: Case) -> str:
    """The other side of the null may have another answer."""
    entry = case.test.entry()
    less = entry.get("alternative") == "less"
    if "against" in entry:
        return f"{_observed(case)} {'below' if less else 'above'} the null value"
    return f"{'negative' if less else 'positive'} {_observed(case)}"


def _paragraph(
    case: Case, scenario: ScenarioDeclaration, row: dict[str, Any], outcome: Outcome
) -> Iterator[str]:
    goal, n, rate = case.goal, row["n"], f"{outcome.found.rate:.{case.goal.digits}f}"
    alpha = figure(case.alpha * goal.comparisons)
    if goal.comparisons > 1:
        alpha += f" / {goal.comparisons:,} = {case.alpha:.3g}"
    level = f"significance level will be alpha = {alpha}"
    if goal.width:
        level = f"confidence level will be {percent(float(f'{1 - case.alpha:.6g}'))}"
    if goal.comparisons > 1:
        level += f" (Bonferroni's correction for {goal.comparisons:,} comparisons)"
    yield f"We will use {_test(case, scenario.covariate_count)}. The {level}."
    of_zero = case.test.correlation_tested and case.test.null_value(scenario.population()) is None
    if of_zero and case.spec.hypothesis == "zero_correlation" and not goal.width:
        yield "The null hypothesis is zero correlation, not independence."
    yield from _assumptions(case, scenario)
    if goal.width:
        yield (
            f"With n = {n:,}, the probability that the interval is no wider than "
            f"{figure(goal.width)} is {rate}; no smaller sample reaches {figure(goal.target)}."
        )
    elif case.n is None:
        yield (
            f"The smallest sample with a power of at least {figure(goal.target)} is n = {n:,}, "
            f"where the power is {rate}."
        )
    else:
        first = "nearest" if "against" in case.test.entry() else "weakest"
        yield (
            f"With n = {n:,}, the {first} {_sought(case)} that is detected with a power of "
            f"{figure(goal.target)} is r = {_rounded(row['r'])}."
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
        f"{end:,}" if case.n is None else _rounded(end) for end in (low, high) if end is not None
    ]
    interval = " to ".join(ends) + " or beyond" * (len(ends) == 1)
    yield (
        f"This was found by simulating {outcome.replicates:,} data sets with {software} and seed "
        f"{case.spec.seed} (95% Monte Carlo interval for {goal.find}: {interval})."
    )


def _test(case: Case, covariates: int) -> str:
    test = case.test
    if covariates:
        method = f"a t test on n - {2 + covariates} degrees of freedom"
        if case.goal.width or test.null_value(case.scenario.population()) is not None:
            method = f"{test.whole_procedure()[-1]}, where n is reduced by {covariates}"
        controls = counted(covariates, "covariate")
        return f"{test.full_name()}, controlling for {controls}, with {method}"
    if case.goal.width:
        # How a p-value would be found is beside the point.
        parts = [*getattr(test, "settings", list)(), test.whole_procedure()[-1]]
        return f"{test.full_name()}, with {listed(parts)}"
    return test.description()


def _assumptions(case: Case, scenario: ScenarioDeclaration) -> Iterator[str]:
    factors, options = scenario.factors(), scenario.options_in_use()
    effects = ("r", "rho") if scenario.model == "bivariate" else ()
    settings = [scenario.clause(o) for o in options if o not in effects]
    if case.n is None and (r := scenario.population().r) is not None:
        typed = factors.get("r") if effects and "dependence" not in options else None
        effect = f"the {_observed(case)} was r = {_rounded(r) if typed is None else figure(typed)}"
        if effects and (rho := factors.get("rho", r)) != r:
            effect += f" (rho = {_rounded(rho)} between the underlying normal variables)"
        settings.insert(0, effect)
        if (own := case.truth(case.smallest).value) is not None and _rounded(own) != _rounded(r):
            settings.insert(1, f"the test's own coefficient was {_rounded(own)}")
    elif case.n is None and effects:
        settings.insert(0, f"{scenario.subject('rho')} was {scenario.setting('rho')}")
    named = f" (scenario “{factors['label']}”)" if factors.get("label") else ""
    yield f"In planning{named} we assumed that {listed(settings)}."
    if not effects:
        yield from scenario.explanation()
    elif scenario.normal_theory():
        yield "The variables were taken to be jointly normal."
    else:
        yield "The variables were derived from jointly normal ones."


def _error_rate(case: Case, wrong: Rate | None) -> str:
    if wrong is None:
        return "The test's type I error under these assumptions is unchecked."
    if case.goal.width:
        return f"The interval's coverage at that n is {1 - wrong.value:.3f}."
    # Which null it is matters: a test that is exact under independence can fail without it.
    entry = case.test.entry()
    if "within" in entry:
        null = "the correlation is at the nearer bound"
    elif "against" in entry:
        null = "the correlation is at the null value"
    elif case.null and not case.null.population().independent:
        null = "X and Y are uncorrelated"
    else:
        null = "X and Y are independent"
        null += " given the covariates" * bool(case.scenario.covariate_count)
    rate = "at most alpha by construction" if wrong.at_most else f"{wrong.value:.2g}"
    return f"If {null}, and all else is as assumed, the type I error at that n is {rate}."
