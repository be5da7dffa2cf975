"""A case's answer as a row, and as a paragraph for a preregistration or the reason for none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from corrpower.analysis.validity import LIBERAL, TOO_HIGH
from corrpower.solving.cases import COLUMNS, Case
from corrpower.solving.crossing import Found
from corrpower.solving.goal import Solution
from corrpower.solving.premises import (
    Rate,
    assumptions,
    effect,
    observed,
    rounded_r,
    software,
    type_i_error,
)
from corrpower_schema.spec.declarations import Samples, ScenarioDeclaration
from corrpower_schema.spec.phrases import figure, listed, percent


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
    assumed += "" if value is None else f", {rounded_r(value)},"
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
    answer = f"n = {n:,}" if case.n is None else f"r = {rounded_r(row['r'])}"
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
            f"{rounded_r(population.r or 0)}, the end of the margins' range, it has {rate}."
        )
    tested = None if goal.width else case.test.correlation_tested
    if tested and case.test.truth(population, "zero_correlation").null_holds:
        cause = (
            "The relationship is not monotone, and a test of correlation cannot see this shape; "
            "try one of independence, such as dcor."
        )
    elif tested == "values" and population.r is None:
        cause = "A variable has no finite variance; try a rank test, such as spearman."
    elif replace(case, goal=goal.model_copy(update={"max_n": n + 1})).largest > n:
        cause = "A larger --max-n searches further."
    else:
        cause = "That is the largest n that the limits allow for this test."
    return f"{case.label} does not reach {aim} by n = {n:,}, where it has {rate}. {cause}"


def _sought(case: Case) -> str:
    """The other side of the null may have another answer."""
    entry, r = case.test.entry(), observed(case.scenario, [case.test])
    less = entry.get("alternative") == "less"
    if "against" in entry:
        return f"{r} {'below' if less else 'above'} the null value"
    return f"{'negative' if less else 'positive'} {r}"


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
    yield f"We will use {_test(case, n)}. The {level}."
    of_zero = case.test.correlation_tested and case.test.null_value(scenario.population()) is None
    if of_zero and case.spec.hypothesis == "zero_correlation" and not goal.width:
        yield "The null hypothesis is zero correlation, not independence."
    given = effect(scenario, [case.test], case.truth(case.smallest).value) if case.n is None else ()
    yield from assumptions(scenario, given)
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
            f"{figure(goal.target)} is r = {rounded_r(row['r'])}."
        )
    if goal.dropout:
        lost = percent(goal.dropout)
        yield f"Allowing for {lost} dropout, we will recruit {row['recruit']:,} participants."
    if outcome.falls_again:
        value, fallen = outcome.falls_again
        yield f"More is not better here: at {goal.find} = {value:,.5g} it falls to {fallen:.2f}."
    if goal.width and outcome.error_rate:
        yield f"The interval's coverage at that n is {1 - outcome.error_rate.value:.3f}."
    else:
        dependent = bool(case.null and not case.null.population().independent)
        yield type_i_error(scenario, case.test, outcome.error_rate, dependent)
    if not outcome.replicates:
        yield f"This was computed from the exact distribution of r, with {software()}."
        return
    low, high = (row[f"{goal.find}_{end}"] for end in ("low", "high"))
    ends = [
        f"{end:,}" if case.n is None else rounded_r(end) for end in (low, high) if end is not None
    ]
    interval = " to ".join(ends) + " or beyond" * (len(ends) == 1)
    yield (
        f"This was found by simulating {outcome.replicates:,} data sets with {software()} and "
        f"seed {case.spec.seed} (95% Monte Carlo interval for {goal.find}: {interval})."
    )


def _test(case: Case, n: int) -> str:
    test, samples = case.test, Samples([n], case.scenario.covariate_count)
    if not case.goal.width:
        return test.description(samples)
    # How a p-value would be found is beside the point.
    parts = [*test.procedure(), test.whole_procedure(samples)[-1]]
    return f"{test.full_name()}{samples.controls}, with {listed(parts)}"
