"""Sample sizes for each scenario and test of a spec, found with ordinary studies."""

import bisect
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from corrpower.analysis.data import Row, factor_names, level_text
from corrpower.analysis.validity import TOO_HIGH
from corrpower.presentation import exports
from corrpower.presentation.tables import Table, records_table
from corrpower.presentation.text import to_text
from corrpower.probing import Prober
from corrpower.sample_size import Found, Point, search
from corrpower.sources import SpecSource, load_spec
from corrpower_schema.declarations import Level, ScenarioDeclaration, digest
from corrpower_schema.errors import InputError
from corrpower_schema.fields import canonical_keys
from corrpower_schema.settings import Settings
from corrpower_schema.study import Study, StudyTest, resolve_study
from corrpower_worker.catalog import catalog

if TYPE_CHECKING:
    import pandas

    from corrpower.client import Client

_ANY_VALID_N = 200
_COLUMNS = ["n", "n_low", "n_high", "power", "power_mcse", "type_i_error", "type_i_error_mcse"]

Task = Generator[dict[str, Any], list[Row], Row]
"""Yields specs, is sent their result rows, and ends with one row of the answer."""


@dataclass(frozen=True, repr=False)
class SampleSizes:
    rows: list[Row]

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows).astype(dict.fromkeys(_COLUMNS[:3], "Int64"))

    def to_csv(self) -> str:
        return exports.to_csv(records_table("", self.rows))

    def __repr__(self) -> str:
        varying = [
            f for f in [*factor_names(self.rows), "alpha"] if len({r[f] for r in self.rows}) > 1
        ]
        header = [*varying, "test", *_COLUMNS[:3], "power", "type_i_error"]
        title = f"Sample size for a power of {self.rows[0]['target']:g}"
        table = Table(
            title, header, [[row[c] for c in header] for row in self.rows], len(varying) + 1
        )
        return "\n\n".join([to_text([table]), *(row["sentence"] for row in self.rows)])


def solve(
    spec: SpecSource,
    power: float = 0.8,
    *,
    max_n: int = 2000,
    replicates: int | None = None,
    workers: int | None = None,
    client: "Client | None" = None,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> SampleSizes:
    """The n at which each test reaches `power` in each scenario; here, or on `client`'s service."""
    settings = Settings.from_environment()
    document = load_spec(spec, settings)
    given = {"n": _ANY_VALID_N} | ({} if replicates is None else {"replicates": replicates})
    with document.locating(*given):
        study = resolve_study(canonical_keys(document.data) | given, catalog(), settings)
    if not max(study.spec.alpha) < power < 1:
        raise InputError(f"must be above alpha and below 1, got {power:g}", "power")
    if study.spec.replicates * (1 - power) < 10:
        raise InputError(
            f"a power of {power:g} takes at least {10 / (1 - power):,.0f}", "replicates"
        )
    no_factors = dict.fromkeys(f for s in study.scenarios.values() for f in ["model", *s.factors()])
    tasks = [
        _Question(study, cell.scenario, test, alpha, power).answer(
            no_factors, max_n, settings, cell.kind == "type_i_error"
        )
        for cell in study.cells
        for test in study.tests
        for alpha in study.spec.alpha
    ]
    with Prober(settings, client, workers) as prober:
        return SampleSizes(prober.complete(tasks, watch))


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
            "scenarios": [self.scenario.entry(), *more],
        }

    def _largest_n(self, smallest: int, max_n: int, settings: Settings) -> int:
        test, level = self.test.test, Level.of(self.alpha, self.study.spec.resampling_risk)
        if max_n < smallest:
            raise InputError(f"{self.test.label} needs n of at least {smallest} here", "max_n")
        sizes = range(smallest, min(max_n, test.max_n(settings)) + 1)
        allowed = bisect.bisect(
            sizes, settings.max_replicate_seconds, key=lambda n: test.seconds(n, level)
        )
        return sizes[allowed - 1]

    def answer(self, no_factors: Row, max_n: int, settings: Settings, null: bool) -> Task:
        factors = {"model": self.scenario.model, **self.scenario.factors()}
        row = no_factors | factors | dict.fromkeys(_COLUMNS)
        row |= {"test": self.test.label, "alpha": self.alpha, "target": self.target}
        row |= {"population_r": self.scenario.population(_ANY_VALID_N).r}
        about = ", ".join(f"{name} {level_text(level)}" for name, level in factors.items())
        if null:
            return row | {
                "sentence": f"The null hypothesis holds under {about}, so there is no power."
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
                probe = steps.send([Point(r["n"], r["rejections"], r["replicates"]) for r in rows])
            except StopIteration as end:
                found: Found | Point = end.value
                break
        if isinstance(found, Point):
            return row | {
                "sentence": f"Under {about}, {self.test.label} does not reach a power of "
                f"{self.target:g} by n = {found.n:,}, where it has "
                f"{found.rejections / found.replicates:.2f} ({found.replicates:,} replicates)."
            }
        removed = self.scenario.entry() | {"dependence": "removed"}
        power, size = yield self._spec("confirm", found.n, self.study.spec.replicates, removed)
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
        warning = " That is too high: choose another test." * (
            size["ci_low"] > TOO_HIGH * self.alpha
        )
        return (
            f"By simulation (corrpower, seed {self.study.spec.seed}; {about}), {test} at alpha = "
            f"{self.alpha:g} needs n = {found.n:,} for a power of {self.target:g} (95% Monte Carlo "
            f"interval {interval}). In {power['replicates']:,} fresh replicates at that n, its "
            f"power was {power['rate']:.3f}, and its type I error with the dependence removed "
            f"was {size['rate']:.3g}.{warning}"
        )
