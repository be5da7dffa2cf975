"""Divides a planning question into cases: one scenario, test and alpha each."""

import bisect
import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

from corrpower.solving.goal import Goal
from corrpower_schema.errors import InputError
from corrpower_schema.settings import Limits
from corrpower_schema.spec.cells import cells_of, matching_null
from corrpower_schema.spec.declarations import Level, ScenarioDeclaration, TestDeclaration
from corrpower_schema.spec.fields import as_list, canonical, canonical_keys
from corrpower_schema.spec.lookup import AnyCatalog
from corrpower_schema.spec.phrases import figure
from corrpower_schema.spec.study import (
    Study,
    check_factor_names,
    check_limit,
    resolve_study,
    resolve_without_n,
)
from corrpower_schema.spec.top_level import StudySpec
from corrpower_schema.truth import Truth

COLUMNS = [
    *("n", "n_low", "n_high", "power", "power_mcse", "type_i_error", "type_i_error_mcse"),
    *("test", "alpha", "target", "population_r", "sentence", "recruit", "method"),
]
MAX_CASES = 1000
_FEWEST_MISSES = 10
"""Of the replicates at the target."""
_USUAL_MAX_N, _LARGEST_DEFAULT_N = 2000, 20_000
_LARGEST_Z = math.atanh(0.999)
_Z_UNIT = 1e-5


@dataclass(frozen=True)
class Case:
    """The unknown is a whole number, its size. That is n, or else the square of the distance from
    the null in atanh(rho). The normal quantile of power is nearly linear in the root of either."""

    goal: Goal
    spec: StudySpec
    scenario: ScenarioDeclaration
    test: TestDeclaration
    label: str
    alpha: float
    n: int | None
    """If it is given."""
    catalog: AnyCatalog
    limits: Limits

    def at(self, size: int) -> tuple[ScenarioDeclaration, int]:
        if self.n is None:
            return self.scenario, size
        rho = math.tanh(self._null_z + self._side * _Z_UNIT * math.sqrt(size))
        return self.catalog.scenario(self.scenario.entry() | {"rho": round(rho, 7)}), self.n

    def unknown(self, size: int) -> float:
        return size if self.n is None else self.at(size)[0].population().r or 0.0

    def truth(self, size: int) -> Truth:
        scenario, n = self.at(size)
        (cell,) = cells_of(scenario, "0", self.spec.model_copy(update={"n": [n]}), [self.test])
        return cell.truths[0]

    @cached_property
    def null(self) -> ScenarioDeclaration | None:
        return matching_null(self.scenario, self.test, self.spec)

    @cached_property
    def null_holds(self) -> bool:
        """Whether it does so at every size, which leaves nothing to search for."""
        return self.n is None and not self.goal.width and self.truth(self.smallest).null_holds

    @cached_property
    def simulated(self) -> bool:
        """Not for Pearson's t test or Fisher's z in normal data, which `exact` covers."""
        by_interval = (
            self.goal.width or self.test.null_value(self.scenario.population()) is not None
        )
        known = self.test.name == "pearson" and self.scenario.normal_theory() is not None
        fisher = getattr(self.test, "method_in_use", None) == "fisher"
        return not (self.null_holds or (known and (fisher or not by_interval)))

    @property
    def _side(self) -> int:
        return -1 if self.test.entry().get("alternative") == "less" else 1

    @cached_property
    def _null_z(self) -> float:
        if self.null is None:
            raise InputError(f"the margins cannot reach the null value of {self.label}")
        return math.atanh(self.null.entry().get("rho", 0))

    @cached_property
    def smallest(self) -> int:
        if self.n is not None:
            return round((1e-4 / _Z_UNIT) ** 2)
        return max(self.test.min_n + self.scenario.covariate_count, self.scenario.min_n)

    @cached_property
    def largest(self) -> int:
        if self.n is not None:
            return round((max(_LARGEST_Z - self._side * self._null_z, 0.01) / _Z_UNIT) ** 2)
        usual = max(_USUAL_MAX_N, 2 * self.smallest, min(2 * self.guess, _LARGEST_DEFAULT_N))
        most = self.goal.max_n or (usual if self.simulated else self.limits.max_n)
        sizes = range(self.smallest, min(most, self.test.max_n(self.limits)) + 1)
        allowed = bisect.bisect(sizes, self.limits.max_replicate_seconds, key=self.seconds)
        return sizes[allowed - 1]

    def seconds(self, n: int) -> float:
        return self.test.total_seconds(n, Level.of(self.alpha, self.spec.resampling_risk))

    @cached_property
    def guess(self) -> int:
        """From Fisher's z, as if the data were normal, and a little more for any other test."""
        entry, quantile = self.test.entry(), NormalDist().inv_cdf
        tails = 1 if {"alternative", "within"} & entry.keys() else 2
        z = -quantile(self.alpha / tails)
        reach = max(z + quantile(self.goal.target), 0.1)
        loss = 1.0 if self.test.correlation_tested == "values" else 1.15
        if self.n is not None:
            return round(loss * reach**2 / max(self.n - 3, 1) / _Z_UNIT**2)
        population = self.scenario.population()
        r = min(max(population.r or 0, -0.999), 0.999)
        if self.goal.width:
            return round(3 + loss * (2 * z * (1 - r * r) / self.goal.width) ** 2)
        if (null_value := self.test.null_value(population)) is not None:
            r = min(max(self.test.coefficient(population)[0], -0.999), 0.999)
        elif not (population.direction and r):
            return 30
        distance = max(abs(math.atanh(r) - math.atanh(null_value or 0)), 1e-4)
        # A test of any shape may see far more than the correlation.
        most = math.inf if self.test.correlation_tested else 150
        return round(min(3 + loss * (reach / distance) ** 2, most))


@dataclass(frozen=True)
class Question:
    study: Study
    goal: Goal
    factors: list[str]
    cases: list[Case]


def read_question(data: Any, goal: Goal, catalog: AnyCatalog, limits: Limits) -> Question:
    given = canonical_keys(data) | {"nulls": "given", "precision": None}
    if goal.find == "r":
        if "n" not in given:
            raise InputError("give the sample size at which to find the smallest r", "n")
        given["scenarios"] = [
            _with_some_rho(b, i) for i, b in enumerate(as_list(given.get("scenarios")))
        ]
    resolve = resolve_study if goal.find == "r" else resolve_without_n
    study = resolve(given, catalog, limits)
    # Once more with each comparison's alpha, which may take more permutations.
    alphas = [float(f"{alpha / goal.comparisons:.12g}") for alpha in study.spec.alpha]
    spec = (
        study.spec
        if goal.comparisons == 1
        else resolve(given | {"alpha": alphas}, catalog, limits).spec
    )
    if not goal.width and not max(alphas) < goal.power:
        raise InputError(f"must be above alpha and below 1, got {goal.power:g}", "power")
    check_limit(
        len(study.cells) * len(study.tests) * len(alphas), MAX_CASES, "answers", "scenarios"
    )
    factors = dict.fromkeys(f for s in study.scenarios.values() for f in ["model", *s.factors()])
    check_factor_names(factors, COLUMNS)
    cases = [
        _fitted_to_goal(
            Case(goal, spec, cell.scenario, own.test, own.label, alpha, n, catalog, limits)
        )
        for cell in study.cells
        for n in [cell.n if goal.find == "r" else None]
        for own in study.tests
        for alpha in alphas
    ]
    fewest = math.ceil(round(_FEWEST_MISSES / (1 - goal.target), 3))
    if spec.replicates < fewest and any(case.simulated for case in cases):
        cause = f"simulating a target of {figure(goal.target)} takes at least {fewest:,}"
        raise InputError(cause, "replicates")
    for case in cases if goal.find == "n" else ():
        if goal.max_n and goal.max_n < case.smallest:
            raise InputError(f"{case.label} needs n of at least {case.smallest} here", "max_n")
    return Question(study, goal, list(factors), cases)


def _with_some_rho(block: object, index: int) -> dict[str, Any]:
    try:
        given = canonical_keys(block)
    except InputError as error:
        raise error.within("scenarios", index) from None
    if list(map(canonical, as_list(given.get("model")))) != ["bivariate"]:
        raise InputError("only `model: bivariate` has an r to find", "scenarios", index, "model")
    if "dependence" in given:
        raise InputError("leave this out to find an r", "scenarios", index, "dependence")
    return {key: own for key, own in given.items() if key != "r"} | {"rho": 0.5}


def _fitted_to_goal(case: Case) -> Case:
    entry, goal = case.test.entry(), case.goal
    if goal.find == "r" and "within" in entry:
        raise InputError("an equivalence test has no smallest r; solve for n", "tests")
    if goal.find == "r" and case.scenario.population().r is None:
        raise InputError("these margins have no correlation; solve for n", "scenarios")
    if not goal.width:
        return case
    if not (methods := getattr(case.test, "methods", None)) or "alternative" in entry:
        raise InputError(f"{case.label} has no two-sided interval to have a width", "tests")
    if case.test.null_value(case.scenario.population()) is not None:
        raise InputError("plan for a width, or for `against` or `within`, not both", "width")
    wanted = {"interval": entry.get("interval", methods[0]), "max_width": goal.width}
    return replace(case, test=case.catalog.test(entry | wanted))
