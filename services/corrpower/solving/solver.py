"""Sample sizes for each scenario and test of a spec, found with ordinary studies."""

import bisect
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from corrpower.aggregator.design import level_text
from corrpower.aggregator.snapshot import Row
from corrpower.analysis.validity import TOO_HIGH
from corrpower.inputs.sources import SpecSource, load_spec
from corrpower.solving.sample_size import Found, Point, search
from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings
from corrpower_schema.spec.declarations import AnyCatalog, Level, ScenarioDeclaration
from corrpower_schema.spec.fields import digest
from corrpower_schema.spec.study import Study, StudyTest, check_factor_names, resolve_without_n
from corrpower_schema.truth import Population, Truth

_COLUMNS = ["n", "n_low", "n_high", "power", "power_mcse", "type_i_error", "type_i_error_mcse"]

Task = Generator[dict[str, Any], list[Row], Row]
"""Yields specs, is sent their result rows, and ends with one row of the answer."""


def questions(
    spec: SpecSource,
    power: float,
    max_n: int,
    replicates: int | None,
    catalog: AnyCatalog,
    settings: Settings,
) -> tuple[list[str], list[Task]]:
    """The factors, and a task for each scenario, test and alpha."""
    with load_spec(spec, settings).overridden(replicates=replicates) as data:
        study = resolve_without_n(data, catalog, settings)
    if not max(study.spec.alpha) < power < 1:
        raise InputError(f"must be above alpha and below 1, got {power:g}", "power")
    if study.spec.replicates * (1 - power) < 10:
        raise InputError(
            f"a power of {power:g} takes at least {10 / (1 - power):,.0f}", "replicates"
        )
    no_factors = dict.fromkeys(f for s in study.scenarios.values() for f in ["model", *s.factors()])
    check_factor_names(no_factors, [*_COLUMNS, "target", "sentence"])
    return list(no_factors), [
        _Question(study, cell.scenario, test, alpha, power).answer(
            no_factors | {"model": cell.scenario.model, **cell.scenario.factors()},
            cell.scenario.population(),
            max_n,
            settings,
            truth,
        )
        for cell in study.cells
        for test, truth in zip(study.tests, cell.truths, strict=True)
        for alpha in study.spec.alpha
    ]


@dataclass(frozen=True)
class _Question:
    study: Study
    scenario: ScenarioDeclaration
    test: StudyTest
    alpha: float
    target: float

    def _spec(
        self, stage: int | str, sizes: object, replicates: int, *more: object
    ) -> dict[str, Any]:
        """A seed of its own for each stage makes its replicates fresh."""
        return self.study.spec.model_dump(exclude_none=True) | {
            "name": f"solve: {self.study.spec.name}"[:200],
            "seed": int(digest([self.study.spec.seed, "solve", stage]), 16),
            "replicates": replicates,
            "alpha": self.alpha,
            "n": sizes,
            "tests": [self.test.test.entry()],
            "scenarios": [self.scenario.block(), *more],
        }

    def _largest_n(self, smallest: int, max_n: int, settings: Settings) -> int:
        test, level = self.test.test, Level.of(self.alpha, self.study.spec.resampling_risk)
        if max_n < smallest:
            raise InputError(f"{self.test.label} needs n of at least {smallest} here", "max_n")
        sizes = range(smallest, min(max_n, test.max_n(settings)) + 1)
        allowed = bisect.bisect(
            sizes, settings.max_replicate_seconds, key=lambda n: test.total_seconds(n, level)
        )
        return sizes[allowed - 1]

    def answer(
        self, levels: Row, population: Population, max_n: int, settings: Settings, truth: Truth
    ) -> Task:
        factors = {name: level for name, level in levels.items() if level is not None}
        row = levels | dict.fromkeys(_COLUMNS)
        row |= {"test": self.test.label, "alpha": self.alpha, "target": self.target}
        row |= {"population_r": population.r}
        about = ", ".join(f"{name} {level_text(level)}" for name, level in factors.items())
        if truth.null_holds:
            side = self.test.test.entry().get("alternative", "the other way")
            sign = "negative" if side == "greater" else "positive"
            cause = (
                ""
                if truth.on_edge
                else f" The correlation is {sign}, but the alternative is {side}."
            )
            return row | {
                "sentence": f"The null hypothesis holds under {about}, so there is no power.{cause}"
            }
        smallest = max(self.test.test.min_n, self.scenario.min_n)
        steps = search(
            self.target,
            smallest,
            self._largest_n(smallest, max_n, settings),
            self.study.spec.replicates,
        )
        probe, stage = next(steps), 0
        while True:
            rows = yield self._spec(stage := stage + 1, list(probe.sizes), probe.replicates)
            try:
                probe = steps.send(
                    [
                        Point(r["n"], r["rejections"] - r["wrong_sign"], r["replicates"])
                        for r in rows
                    ]
                )
            except StopIteration as end:
                found: Found | Point = end.value
                break
        if isinstance(found, Point):
            return row | {
                "sentence": f"Under {about}, {self.test.label} does not reach a power of "
                f"{self.target:g} by n = {found.n:,}, where it has "
                f"{found.rejections / found.replicates:.2f} ({found.replicates:,} replicates)."
            }
        null = self.scenario.matching_null(self.study.spec.hypothesis)
        nulls = [null.block()] if null else []
        power, *sizes = yield self._spec("confirm", found.n, self.study.spec.replicates, *nulls)
        power |= {"rate": (power["rejections"] - power["wrong_sign"]) / power["replicates"]}
        size = next((s for s in sizes if s["kind"] == "type_i_error"), dict.fromkeys(power))
        values = [
            found.n,
            found.low,
            found.high,
            power["rate"],
            power["mcse"],
            size["rate"],
            size["mcse"],
        ]
        row |= dict(zip(_COLUMNS, values, strict=True)) | {"population_r": power["population_r"]}
        return row | {"sentence": self._sentence(found, power, size, about)}

    def _sentence(self, found: Found, power: Row, size: Row, about: str) -> str:
        interval = f"{found.low:,} to {found.high:,}" if found.high else f"{found.low:,} or more"
        sides = self.test.test.entry().get("alternative")
        test = f"the {self.test.label} test" + (f" (one-sided, {sides})" if sides else "")
        if size["rate"] is not None and size["ci_low"] > TOO_HIGH * self.alpha:
            return (
                f"Do not plan on this test here: under {about}, {test} has a type I error of "
                f"{size['rate']:.2g} at n = {found.n:,}, where its power reaches {self.target:g}."
            )
        error = (
            "is unchecked"
            if size["rate"] is None
            else f"in the matching null was {size['rate']:.3g}"
        )
        return (
            f"By simulation (corrpower, seed {self.study.spec.seed}; {about}), {test} at alpha = "
            f"{self.alpha:g} needs n = {found.n:,} for a power of {self.target:g} (95% Monte Carlo "
            f"interval {interval}). In {power['replicates']:,} fresh replicates at that n, its "
            f"power was {power['rate']:.3f}, and its type I error {error}."
        )
