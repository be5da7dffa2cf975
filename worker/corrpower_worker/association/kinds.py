"""The kinds of test that a new one builds on."""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from corrpower_schema.errors import InputError
from corrpower_schema.spec.declarations import Level, TestDeclaration
from corrpower_schema.spec.fields import Choice, Count
from corrpower_schema.truth import CLEARLY, Hypothesis, Population, Sampling, Truth
from corrpower_worker.arrays import Floats
from corrpower_worker.data.batch import Batch, Source
from corrpower_worker.data.evidence import Evidence
from corrpower_worker.permutation.engine import PermutationEvidence
from corrpower_worker.permutation.orders import Permutations, enumerates
from corrpower_worker.permutation.pool import POOL_BITS, REPLICATES_PER_POOL
from corrpower_worker.permutation.statistic import Statistic
from corrpower_worker.permutation.stopping import typical_permutations

Alternative = Annotated[Literal["two_sided", "greater", "less"], Choice]
Findings = dict[TestDeclaration, Evidence]
_SIDES = {
    "two_sided": "two-sided",
    "greater": "one-sided for a positive association",
    "less": "one-sided for a negative association",
}


class AssociationTest(TestDeclaration):
    key_hints: ClassVar[dict[str, str]] = {
        "interval against within resamples": "only a test whose statistic is a signed coefficient, "
        "such as pearson or spearman, has that"
    }

    @property
    def values_kept(self) -> int:
        """For each replicate of a batch, beyond a few times its data."""
        return 0

    @abstractmethod
    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        """Runs the test. One that builds on other tests passes `known` on to their `examine`."""

    def truth(self, population: Population, hypothesis: Hypothesis) -> Truth:
        return Truth(population.independent, population.independent, 0, population.measured)

    def shared_seconds(self, n: int, level: Level, replicates: int, cells: int) -> float:
        """Estimated CPU time of work that a process does once for all the cells of one n."""
        return 0.0

    def examine(self, batch: Batch, known: Findings) -> Evidence:
        """The evidence, computed once however many tests ask for it."""
        if (found := known.get(self)) is None:
            found = known[self] = self.evidence(batch, known)
        return found


class CorrelationTest(AssociationTest):
    """A test whose statistic has a sign."""

    coefficient_range: ClassVar[tuple[float, float] | None] = (-1.0, 1.0)
    alternative: Alternative = "two_sided"

    of_values: ClassVar[bool] = False
    """Whether it is about the correlation of the values themselves, not a rank or robust one."""

    @property
    def correlation_tested(self) -> Literal["values", "ranks"]:
        return "values" if self.of_values else "ranks"

    def truth(self, population: Population, hypothesis: Hypothesis) -> Truth:
        if population.independent:
            return super().truth(population, hypothesis)
        if hypothesis == "independence" and self.alternative == "two_sided":
            return Truth(False, False, population.direction, population.measured)
        if hypothesis == "zero_correlation" and self.of_values and population.r is None:
            raise InputError("zero_correlation cannot be tested where no correlation exists")
        sign = population.direction or self._population_sign(population)
        if hypothesis == "zero_correlation" and sign and population.r == 0 == population.direction:
            raise InputError(
                f"X and Y are uncorrelated here but their ranks are not, so {self.name} does not "
                "test zero_correlation"
            )
        on_edge = hypothesis == "zero_correlation" and not sign
        null_holds = on_edge or bool(self.toward_alternative(np.array(sign, float)) < 0)
        measured = population.measured or bool(population.samples and not population.direction)
        return Truth(null_holds, on_edge, 0 if null_holds else population.direction, measured)

    def _population_sign(self, population: Population) -> int:
        value, error = (
            self.coefficient(population) if population.r or not self.of_values else (0, 0)
        )
        return int(np.sign(value)) if self.of_values or abs(value) > CLEARLY * error else 0

    def coefficient(self, population: Population) -> tuple[float, float]:
        if self.of_values and population.r is None:
            raise InputError(
                f"no correlation exists here for {self.name} to estimate, since X or Y has no "
                "finite variance; a rank coefficient such as spearman's does"
            )
        if self.of_values or not population.samples:
            return population.r or 0.0, population.r_error
        x, y, *covariates = population.samples()
        batch = Batch(x, y, np.arange(len(x)), Source(0, "population"), covariates)
        if np.isnan(values := self.evidence(batch, {}).statistics).all():
            return 0.0, 0.0
        # A coefficient of n values is biased by up to about 1 / n.
        error = math.hypot(np.nanstd(values) / math.sqrt(len(values) - 1), 1 / batch.n)
        return round(float(np.nanmean(values)), 4) + 0.0, math.hypot(error, population.r_error)

    def full_name(self) -> str:
        return f"{super().full_name()}, {_SIDES[self.alternative]}"

    def toward_alternative(self, signed: Floats) -> Floats:
        """Turns a signed statistic into one whose large values favour the alternative."""
        if self.alternative == "two_sided":
            return np.abs(signed)
        return signed if self.alternative == "greater" else -signed

    def from_tail(self, tail: Floats) -> Floats:
        """The p-value, given the null's tail beyond `toward_alternative`; the null is symmetric."""
        return np.minimum(1.0, 2 * tail) if self.alternative == "two_sided" else tail


class ResamplingTest(AssociationTest):
    """A test that has a number of permutations."""

    permutations: Annotated[Count, Field(ge=1)] | None = None
    """The study's number, if not given."""

    @property
    def permutation_count(self) -> int:
        return self.permutations or 0

    def with_default_permutations(self, permutations: int) -> Self:
        return self.model_copy(update={"permutations": self.permutations or permutations})


class PermutationTest(ResamplingTest):
    @abstractmethod
    def statistic(self, batch: Batch) -> Statistic: ...

    @abstractmethod
    def permutation_seconds(self, n: int) -> float:
        """Estimated CPU time of the statistic for one permutation."""

    def exact(self, sampling: Sampling, n: int) -> bool:
        return bool(self.permutation_count)

    def setup_seconds(self, n: int) -> float:
        return sorting_seconds(n) + 4 * self.permutation_seconds(n)

    def evidence(self, batch: Batch, known: Findings) -> Evidence:
        permutations = Permutations(
            batch, self.permutation_count, self.permutation_seconds(batch.n)
        )
        return PermutationEvidence(self.statistic(batch), permutations)

    def seconds(self, n: int, level: Level) -> float:
        if enumerates(n, self.permutation_count):
            used = 0.7 * math.factorial(n)
        else:
            used = typical_permutations(self.permutation_count, float(level.alpha), level.risk)
        return self.setup_seconds(n) + used * (self.permutation_seconds(n) + shuffle_seconds(n))


class RankPermutationTest(PermutationTest):
    """A test whose `Statistic` is rank-based, and so draws on a pool."""

    rank_based = True

    def permutation_seconds(self, n: int) -> float:
        return 2e-8 + 1.2e-8 * n * memory_penalty(n)

    def shared_seconds(self, n: int, level: Level, replicates: int, cells: int) -> float:
        if level.risk == 0 or enumerates(n, self.permutation_count):
            return 0.0
        used = typical_permutations(self.permutation_count, float(level.alpha), level.risk)
        pooled = math.ceil(replicates / REPLICATES_PER_POOL) * 2.0**POOL_BITS
        return min(pooled, used * replicates * cells) * self.permutation_seconds(n)


def sorting_seconds(n: int) -> float:
    return 6e-8 + 1.3e-9 * n * math.log2(n)


def shuffle_seconds(n: int) -> float:
    return 1e-8 + 1e-9 * n * memory_penalty(n)


def memory_penalty(n: int) -> float:
    """How much slower scattered access gets once a sample outgrows the processor's cache."""
    return 1 + min(n / 100_000, 4)
