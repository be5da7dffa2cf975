"""Turns a spec into a checked study. All that can be known wrong is refused here."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

from corrpower_schema.errors import InputError, Problem
from corrpower_schema.measures import row_columns
from corrpower_schema.settings import Limits
from corrpower_schema.spec.blocks import canonical_block, check_labels, expand, factor_levels
from corrpower_schema.spec.cells import Cell, cells_of, matching_null
from corrpower_schema.spec.declarations import ScenarioDeclaration, TestDeclaration
from corrpower_schema.spec.fields import MAX_PROBLEMS, canonical_keys, describe, digest, shown
from corrpower_schema.spec.lookup import AnyCatalog
from corrpower_schema.spec.mistakes import reporting_all
from corrpower_schema.spec.top_level import MAX_TESTS, StudySpec

T = TypeVar("T")

_WHOLE = Fraction(1)
_PROVISIONAL_N = 200
_QUESTION = ("alternative", "against", "within")
# Any other key counts only when it is not at its default, so a new one changes no fingerprint.
_ALWAYS_FINGERPRINTED = {
    *("name", "seed", "replicates", "permutations", "alpha", "resampling_risk", "hypothesis")
}


@dataclass(frozen=True)
class StudyTest:
    test: TestDeclaration
    label: str

    @cached_property
    def key(self) -> str:
        return digest(self.test.entry())

    def described(self) -> dict[str, Any]:
        """All that readers of results need, who may not have the test installed."""
        entry, limits = self.test.entry(), self.test.coefficient_range
        facts = {"range": limits, "of_correlation": bool(self.test.correlation_tested)}
        return {"key": self.key, "label": self.label, "entry": entry, **facts}


@dataclass(frozen=True)
class Study:
    spec: StudySpec
    """In canonical spelling, as plain JSON data."""
    tests: Sequence[StudyTest]
    scenarios: dict[str, ScenarioDeclaration]
    cells: list[Cell]
    code: dict[str, str]
    """A digest of the source of each plug-in that it uses."""

    @cached_property
    def fingerprint(self) -> str:
        """Equal for specs that ask for the same table."""
        settings = self.spec.model_dump(exclude={"tests", "scenarios"}, exclude_defaults=True)
        settings |= self.spec.model_dump(include=_ALWAYS_FINGERPRINTED)
        settings |= self.code
        tests = [(test.key, test.label) for test in self.tests]
        return digest([settings, tests, [s.entry() for s in self.scenarios.values()]])


def resolve_study(
    data: object, catalog: AnyCatalog, limits: Limits, sizes_are_final: bool = True
) -> Study:
    with reporting_all(data, catalog):
        return _resolve(StudySpec.parse(data), catalog, limits, sizes_are_final)


def _resolve(spec: StudySpec, catalog: AnyCatalog, limits: Limits, sizes_are_final: bool) -> Study:
    check_limit(spec.replicates, limits.max_replicates, "replicates", "replicates")
    check_limit(spec.permutations, limits.max_permutations, "permutations", "permutations")
    blocks = _each("scenarios", spec.scenarios, factor_levels)
    entries = _each("tests", spec.tests, lambda entry: _read_tests(entry, spec, catalog, limits))
    written = list(itertools.chain(*entries))
    spec = spec.model_copy(
        update={"tests": [t.entry() | ({"label": label} if label else {}) for t, label in written]}
    )
    check_limit(len(written), MAX_TESTS, "tests", "tests")
    _check_rows(sum(math.prod(map(len, block.values())) for block in blocks), spec, limits)
    tests = label_tests([(t.with_default_permutations(spec.permutations), n) for t, n in written])
    _check_sizes([test.test for test in tests], spec.n, limits)
    _check_replicate_cost(tests, spec, limits)

    calibrated = itertools.count(1)
    expanded = _each("scenarios", blocks, lambda b: list(expand(b, catalog, calibrated, limits)))
    labels: dict[str, str | None] = {}
    _each("scenarios", expanded, lambda block: check_labels(block, labels))
    scenarios: dict[str, ScenarioDeclaration] = {}
    looks: dict[str, str] = {}
    columns = set(row_columns(spec.model_dump()))

    def new_cells(block: list[ScenarioDeclaration]) -> Iterator[Cell]:
        for scenario in block:
            if scenarios.setdefault(key := digest(scenario.identity()), scenario) is scenario:
                if sizes_are_final and (n := min(spec.n)) < scenario.min_n:
                    raise InputError(f"this scenario needs n of at least {scenario.min_n}, got {n}")
                check_factor_names(factors := scenario.factors(), columns)
                if looks.setdefault(digest([scenario.model, factors]), key) != key:
                    raise InputError(
                        "two scenarios would look the same in a table; "
                        "give their pilot columns a `label` each"
                    )
                yield from cells_of(scenario, key, spec, [test.test for test in tests])

    cells = _each("scenarios", expanded, lambda block: list(new_cells(block)))
    if spec.nulls == "matched":
        nulls = [list(_missing_nulls(block, spec, tests)) for block in cells]
        cells += _each("scenarios", nulls, lambda block: list(new_cells(block)))
        _check_rows(len(scenarios), spec, limits)
    canonical = {"scenarios": list(map(canonical_block, blocks, expanded))}
    code = catalog.code_of((test.test for test in tests), scenarios.values())
    return Study(
        spec.model_copy(update=canonical), tests, scenarios, list(itertools.chain(*cells)), code
    )


def resolve_without_n(data: object, catalog: AnyCatalog, limits: Limits) -> Study:
    """For a spec whose n is still to be found. Its cells stand at a provisional one."""
    given = canonical_keys(data) | {"n": _PROVISIONAL_N, "nulls": "given"}
    return resolve_study(given, catalog, limits, sizes_are_final=False)


def check_limit(value: int, limit: int, what: str, *place: str | int) -> None:
    if value > limit:
        amount = f"{value:,}" if value < 10**18 else "over 10^18"
        raise InputError(f"{amount} {what} is more than the limit of {limit:,}", *place)


def _check_rows(scenarios: int, spec: StudySpec, limits: Limits) -> None:
    cells = scenarios * len(spec.n)
    check_limit(cells, limits.max_cells, "cells (scenarios times sample sizes)", "scenarios")
    rows = cells * len(spec.tests) * len(spec.alpha)
    check_limit(rows, limits.max_rows, "result rows (cells times tests times alphas)", "tests")


def _missing_nulls(
    cells: Sequence[Cell], spec: StudySpec, tests: Sequence[StudyTest]
) -> Iterator[ScenarioDeclaration]:
    for cell in cells[:: len(spec.n)]:
        for test, truth in zip(tests, cell.truths, strict=True):
            if not truth.on_edge and (null := matching_null(cell.scenario, test.test, spec)):
                yield null.model_copy(update={"label": None})  # several scenarios may share it


def check_factor_names(factors: Collection[str], columns: Collection[str]) -> None:
    for name in factors:
        if name in columns:
            raise InputError(
                f"the results have a column {name} of their own; the model must give this "
                "option another name",
                name,
            )


def check_n(test: TestDeclaration, n: int, limits: Limits) -> None:
    if n < test.min_n:
        raise InputError(f"{test.name} needs n of at least {test.min_n}, got {shown(n)}")
    check_limit(n, test.max_n(limits), f"as n for {test.name}")


def _check_sizes(tests: Sequence[TestDeclaration], sizes: Sequence[int], limits: Limits) -> None:
    def check(n: int) -> None:
        for test in tests if n in extremes else ():
            check_n(test, n, limits)

    extremes = min(sizes), max(sizes)
    _each("n", sizes, check)


def check_permutations(test: TestDeclaration, limits: Limits) -> None:
    most = max(part.permutation_count for part, _ in test.components(_WHOLE))
    check_limit(most, limits.max_permutations, "permutations", "permutations")


def _each(key: str, entries: Sequence[Any], read: Callable[[Any], T]) -> list[T]:
    """Reads every entry of a list, and reports the problems of several at once."""
    results: list[T] = []
    problems: list[Problem] = []
    for index, entry in enumerate(entries):
        try:
            results.append(read(entry))
        except InputError as error:
            problems += error.within(key, index).problems
            if len(problems) >= MAX_PROBLEMS:
                break
    if problems:
        raise InputError(problems)
    return results


def _read_tests(
    entry: object, spec: StudySpec, catalog: AnyCatalog, limits: Limits
) -> list[tuple[TestDeclaration, str | None]]:
    found = catalog.labelled_tests(entry)
    for test, _ in found:
        _check_test(test.with_default_permutations(spec.permutations), spec, limits)
    return found


def _check_test(test: TestDeclaration, spec: StudySpec, limits: Limits) -> None:
    check_permutations(test, limits)
    if spec.hypothesis == "zero_correlation" and not test.correlation_tested:
        raise InputError(
            f"{test.name} tests independence, not zero correlation; remove it, or the `hypothesis`"
        )
    for part, alpha in test.components(min(level.alpha for level in spec.levels)):
        if 0 < part.permutation_count < (fewest := math.ceil(1 / alpha) - 1):
            raise InputError(
                f"with {part.permutation_count} permutations {test.name} can never reject at "
                f"alpha {min(spec.alpha):g}; use at least {fewest:,}"
            )


def label_tests(entries: Sequence[tuple[TestDeclaration, str | None]]) -> list[StudyTest]:
    """A test written twice counts once. Namesakes are told apart by the options that differ,
    and a test always names a side or a null that is not the usual one."""
    labels: dict[TestDeclaration, str | None] = {}
    for test, label in entries:
        if label and labels.get(test) not in (None, label):
            raise InputError(f"{shown(labels[test])} and {shown(label)} are the same test", "tests")
        labels[test] = label or labels.get(test)
    tests: list[StudyTest] = []
    for test, label in labels.items():
        namesakes = [other for other in labels if other.name == test.name]
        differing = [
            f"{option}={describe(value)}"
            for option, value in test.model_dump(mode="json", exclude_none=True).items()
            if (option in _QUESTION and option in test.entry())
            or any(_differ(option, test, other) for other in namesakes)
        ]
        label = label or (f"{test.name}({', '.join(differing)})" if differing else test.name)
        if any(label == earlier.label for earlier in tests):
            raise InputError(f"two tests have the label {shown(label)}", "tests")
        tests.append(StudyTest(test, label))
    return tests


def _differ(option: str, test: TestDeclaration, other: TestDeclaration) -> bool:
    """Not by an option that means nothing to one of them."""
    if option == "resamples" and not all(getattr(t, "values_kept", 0) for t in (test, other)):
        return False
    own, theirs = getattr(test, option), getattr(other, option)
    return own != theirs and (theirs is not None or option == "interval")


def _check_replicate_cost(tests: Sequence[StudyTest], spec: StudySpec, limits: Limits) -> None:
    n = max(spec.n)
    costs = {t.label: max(t.test.total_seconds(n, level) for level in spec.levels) for t in tests}
    if (total := sum(costs.values())) > limits.max_replicate_seconds:
        raise InputError(
            f"one replicate at n = {n:,} would take about {total:,.0f} CPU-seconds, most of it for "
            f"{max(costs, key=costs.__getitem__)}; the limit is {limits.max_replicate_seconds:g}. "
            "Use a smaller n or fewer permutations",
            "n",
        )
