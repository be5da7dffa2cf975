import math
from abc import abstractmethod
from collections.abc import Iterator
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, cast

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo

from corrpower_schema.errors import InputError
from corrpower_schema.settings import Limits
from corrpower_schema.spec.declarations import Level, Samples, TestDeclaration
from corrpower_schema.spec.fields import Choice, as_list
from corrpower_schema.spec.lookup import Catalog
from corrpower_schema.spec.phrases import listed
from corrpower_schema.truth import Hypothesis, Population, Sampling, Truth
from corrpower_worker.association.combinations.bonferroni import BonferroniEvidence
from corrpower_worker.association.combinations.smallest_p import (
    SmallestPEvidence,
    permutation_seconds,
)
from corrpower_worker.association.intervals.coefficient import CoefficientTest
from corrpower_worker.association.kinds import (
    AssociationTest,
    CorrelationTest,
    Findings,
    ResamplingTest,
)
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence


class Combination(ResamplingTest):
    """Several tests at once, by Bonferroni's rule. Work is shared with the tests on their own."""

    @property
    @abstractmethod
    def written_parts(self) -> tuple[AssociationTest, ...]: ...

    @property
    def parts(self) -> list[AssociationTest]:
        count = self.permutation_count
        return [t.with_default_permutations(count) if count else t for t in self.written_parts]

    @property
    def min_n(self) -> int:
        return max(part.min_n for part in self.written_parts)

    def max_n(self, limits: Limits) -> int:
        return min(part.max_n(limits) for part in self.written_parts)

    @property
    def correlation_tested(self) -> Literal["values", "ranks"] | None:
        tested = {part.correlation_tested for part in self.written_parts}
        return None if None in tested else "ranks" if "ranks" in tested else "values"

    def truth(self, population: Population, hypothesis: Hypothesis) -> Truth:
        """It has a direction only if all its parts have."""
        truths = [part.truth(population, hypothesis) for part in self.written_parts]
        null_holds = all(truth.null_holds for truth in truths)
        signed = all(isinstance(part, CorrelationTest) for part in _leaves(self))
        return Truth(
            null_holds,
            on_edge=null_holds and any(truth.on_edge for truth in truths),
            direction=population.direction if signed and not null_holds else 0,
            measured=any(truth.measured for truth in truths),
        )

    @property
    def rank_based(self) -> bool:  # type: ignore[override]
        return all(part.rank_based for part in self.written_parts)

    def exact(self, sampling: Sampling, n: int) -> bool:
        return all(part.exact(sampling, n) for part in self.parts)

    def full_name(self) -> str:
        return f"a Bonferroni combination of {listed(part.full_name() for part in self.parts)}"

    def description(self, samples: Samples) -> str:
        return (
            f"a Bonferroni combination, which rejected if any of {len(self.parts)} tests did at "
            f"alpha / {len(self.parts)}: {_numbered(self.parts, samples)}"
        )

    def components(self, alpha: Fraction) -> Iterator[tuple[TestDeclaration, Fraction]]:
        for part in self.parts:
            yield from part.components(alpha / len(self.parts))

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        return BonferroniEvidence([part.examine(batch, known) for part in self.parts])

    def seconds(self, n: int, level: Level) -> float:
        each = Level(level.alpha / len(self.parts), level.risk)
        return sum(part.seconds(n, each) for part in self.parts)


def _numbered(tests: list[AssociationTest], samples: Samples) -> str:
    return listed(f"({number}) {test.description(samples)}" for number, test in enumerate(tests, 1))


def _leaves(test: AssociationTest) -> Iterator[AssociationTest]:
    if isinstance(test, Combination):
        for part in test.parts:
            yield from _leaves(part)
    else:
        yield test


def _read_part(entry: object, info: ValidationInfo) -> AssociationTest:
    catalog: Catalog[AssociationTest, Any] = cast(Any, info.context)
    part = catalog.test(entry)
    if isinstance(part, CoefficientTest) and part.method_in_use:
        raise InputError("a part of a combination tests zero, and gives no interval")
    return part


def _write_part(test: AssociationTest) -> Any:
    return test.name if len(test.entry()) == 1 else test.entry()


Part = Annotated[AssociationTest, PlainValidator(_read_part), PlainSerializer(_write_part)]


class Combined(Combination):
    """Several tests as one, by Bonferroni's rule or the permuted smallest p-value."""

    name = "combined"
    example: ClassVar[dict[str, Any]] = {"of": ["mi_kde", "pearson"]}
    of: Annotated[tuple[Part, ...], Field(min_length=2, max_length=10), BeforeValidator(as_list)]
    method: Annotated[Literal["bonferroni", "min_p"], Choice] = "bonferroni"

    @property
    def written_parts(self) -> tuple[AssociationTest, ...]:
        return self.of

    @property
    def _leaves(self) -> list[AssociationTest]:
        return list(dict.fromkeys(_leaves(self)))

    def exact(self, sampling: Sampling, n: int) -> bool:
        return self.method == "min_p" or super().exact(sampling, n)

    def full_name(self) -> str:
        if self.method == "bonferroni":
            return super().full_name()
        return f"a minimum-p combination of {listed(test.full_name() for test in self._leaves)}"

    def description(self, samples: Samples) -> str:
        if self.method == "bonferroni":
            return super().description(samples)
        count = {"permutations": self.permutations}  # all of them see the same ones
        leaves = [t.model_copy(update=count) if t.permutation_count else t for t in self._leaves]
        return (
            f"a minimum-p combination, which referred the smallest p-value of {len(leaves)} tests "
            f"to its distribution over {self.permutation_count:,} permutations: "
            f"{_numbered(leaves, samples)}"
        )

    def components(self, alpha: Fraction) -> Iterator[tuple[TestDeclaration, Fraction]]:
        if self.method == "bonferroni":
            return super().components(alpha)
        return iter([(self, alpha / len(self._leaves))])

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        if self.method == "bonferroni":
            return super().evidence(batch, known)
        return SmallestPEvidence(self._leaves, batch, self.permutation_count)

    def seconds(self, n: int, level: Level) -> float:
        if self.method == "bonferroni":
            return super().seconds(n, level)
        total = min(self.permutation_count, math.factorial(min(n, 20)))
        used = total / 3 if level.risk else total
        return 1e-5 + (used + 10) * sum(permutation_seconds(test, n) for test in self._leaves)
