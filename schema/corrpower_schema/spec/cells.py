"""A scenario's cells: what is true in each for each test, and which null matches it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from corrpower_schema.spec.declarations import ScenarioDeclaration, TestDeclaration
from corrpower_schema.spec.fields import digest
from corrpower_schema.spec.top_level import StudySpec
from corrpower_schema.truth import Sampling, Truth

_ANY_CONTINUOUS_NULL = 1
"""The key that rank tests share, whose size without ties depends on n alone."""


@dataclass(frozen=True)
class Cell:
    scenario: ScenarioDeclaration
    scenario_key: str
    n: int
    population_r: float | None
    truths: Sequence[Truth]
    """One for each of the study's tests."""


def matching_null(
    scenario: ScenarioDeclaration, test: TestDeclaration, spec: StudySpec
) -> ScenarioDeclaration | None:
    if (value := test.null_value(scenario.population())) is not None:
        return scenario.tuned(test.coefficient, value)
    null = scenario.matching_null(spec.hypothesis)
    # Measurement can give a would-be null a correlation of its own.
    return null if null and (null.population().independent or not null.population().r) else None


def _number(key: str) -> int:
    return int(key, 16) >> 1


def cells_of(
    scenario: ScenarioDeclaration, key: str, spec: StudySpec, tests: Sequence[TestDeclaration]
) -> Iterator[Cell]:
    for test in tests if scenario.covariate_count else ():
        test.check_covariates()
    population = scenario.population()
    null = scenario.matching_null(spec.hypothesis)
    sampling = scenario.sampling(null) if null else None
    null_key = _number(digest(null.identity()) if null else key)
    found: list[tuple[Truth, Sampling | None]] = []
    for test in tests:
        truth = test.truth(population, spec.hypothesis)
        if (value := test.null_value(population)) is not None:
            found.append(
                (truth._replace(null_key=_number(digest([scenario.family(), value]))), None)
            )
            continue
        # A cell that is uncorrelated but dependent is its own null, and nothing is exact there.
        dependent_null = truth.on_edge and not population.independent
        own = sampling if sampling and sampling.independent and not dependent_null else None
        by_ranks = own and test.rank_based and not (own.tied or own.covariates)
        found.append((truth._replace(null_key=_ANY_CONTINUOUS_NULL if by_ranks else null_key), own))
    for n in spec.n:
        truths = [
            truth._replace(exact=True) if own and test.exact(own, n) else truth
            for test, (truth, own) in zip(tests, found, strict=True)
        ]
        yield Cell(scenario, key, n, population.r, truths)
