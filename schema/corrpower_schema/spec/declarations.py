"""What a test or a scenario model declares about itself, so that a spec can be checked and planned.

The worker's classes add the computation. Their pydantic fields are their options.
"""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Literal, Self

from corrpower_schema.errors import InputError
from corrpower_schema.settings import Limits
from corrpower_schema.spec.fields import Section, describe
from corrpower_schema.spec.literature import citation
from corrpower_schema.spec.phrases import Term, counted, listed, plain
from corrpower_schema.truth import Coefficient, Hypothesis, Population, Sampling, Truth


@dataclass(frozen=True)
class Level:
    """A significance level, and the chance allowed that a shortcut changes a decision at it."""

    alpha: Fraction
    risk: float

    @classmethod
    def of(cls, alpha: float, resampling_risk: float | None) -> Self:
        # The decimal that the user wrote, so that 6/120 equals 0.05.
        risk = alpha / 500 if resampling_risk is None else resampling_risk
        return cls(Fraction(repr(alpha)), risk)


@dataclass(frozen=True)
class Samples:
    """Those for which a test is described. They may decide how it finds a p-value."""

    sizes: Collection[int]
    covariates: int | Literal["k"] = 0
    """If all have some: their number, or k if that varies."""

    @property
    def controls(self) -> str:
        """What follows a test's name."""
        k = self.covariates
        return f", controlling for {k} covariate{'s' * (k != 1)}" if k else ""


class TestDeclaration(Section):
    name: ClassVar[str]
    title: ClassVar[str] = ""
    """Its full name, as within a sentence."""
    sources: ClassVar[tuple[str, ...]] = ()
    """References in APA style: the test's own, then any that `procedure` cites."""
    quadratic: ClassVar[bool] = False
    """Whether time or memory grows with the square of n, which lowers the largest n."""
    rank_based: ClassVar[bool] = False
    """Whether it sees ranks alone."""
    controls_covariates: ClassVar[bool] = False
    coefficient_range: ClassVar[tuple[float, float] | None] = None
    """The bounds of the statistic, if it has any."""
    example: ClassVar[dict[str, Any]] = {}
    """Values for the required options, if there are any."""

    @property
    def min_n(self) -> int:
        return 3

    def max_n(self, limits: Limits) -> int:
        return min(limits.max_n, limits.max_n_quadratic) if self.quadratic else limits.max_n

    def check_covariates(self) -> None:
        """Refuses data with covariates, unless it can control for them."""
        if not self.controls_covariates:
            raise InputError(
                f"{self.name} cannot control for covariates; pearson, spearman and rankit can"
            )

    @property
    def correlation_tested(self) -> Literal["values", "ranks"] | None:
        """Whose correlation the test asks about, if it asks about any."""
        return None

    @abstractmethod
    def truth(self, population: Population, hypothesis: Hypothesis) -> Truth:
        """Whether the null hypothesis holds, and the direction. The cell adds the rest."""

    def null_value(self, population: Population) -> float | None:
        """The coefficient on the nearer edge of its null hypothesis, if that is a special one."""
        return None

    def coefficient(self, population: Population) -> tuple[float, float]:
        """Its own, with a standard error. Asked only of a test with a `null_value`."""
        raise NotImplementedError

    def exact(self, sampling: Sampling, n: int) -> bool:
        """Whether its size is at most alpha by construction, given independent X and Y."""
        return False

    @property
    def permutation_count(self) -> int:
        return 0

    def with_default_permutations(self, permutations: int) -> Self:
        return self

    @property
    def parts(self) -> Sequence["TestDeclaration"]:
        """The tests that this one is made of."""
        return ()

    def components(self, alpha: Fraction) -> Iterator[tuple["TestDeclaration", Fraction]]:
        """The tests that decide for this one, each with the level that it must be able to reach."""
        yield self, alpha

    @abstractmethod
    def seconds(self, n: int, level: Level) -> float:
        """Estimated CPU time of one replicate."""

    def total_seconds(self, n: int, level: Level) -> float:
        """With its interval, if it has one."""
        return self.seconds(n, level)

    def full_name(self) -> str:
        """Such as "Spearman's rank correlation, two-sided"."""
        # A subclass is another test than the one whose title it would inherit.
        if title := vars(type(self)).get("title"):
            return str(title)
        summary = (type(self).__doc__ or "").strip().partition("\n")[0].rstrip(".")
        return f"the test “{self.name}”{f' ({summary})' if summary else ''}"

    def procedure(self) -> list[str]:
        """Phrases that can follow "with": its settings, and what it does with any sample."""
        options = self.model_dump(mode="json", exclude={"alternative", "permutations"})
        settings = [f"{k} = {describe(v)}" for k, v in options.items() if v is not None]
        return settings + self._permuting()

    def whole_procedure(self, samples: Samples) -> list[str]:
        return self.procedure()

    def _permuting(self) -> list[str]:
        return [counted(self.permutation_count, "permutation")] if self.permutation_count else []

    def description(self, samples: Samples) -> str:
        """The full name, source and procedure, as within a sentence."""
        source = f" ({citation(self.sources[0])})" if self.sources else ""
        name = self.full_name() + source + samples.controls
        procedure = self.whole_procedure(samples)
        return f"{name}, with {listed(procedure)}" if procedure else name

    def references(self) -> set[str]:
        return set(self.sources).union(*(part.references() for part in self.parts))

    def entry(self) -> dict[str, Any]:
        """The test as it would be written in a spec, without options at their default."""
        return {"name": self.name, **self.model_dump(mode="json", exclude_defaults=True)}


class ScenarioDeclaration(Section):
    model: ClassVar[str]
    terms: ClassVar[Mapping[str, Term]] = {}
    """The words for its options. One that has none goes by its name and its value."""

    @abstractmethod
    def population(self) -> Population: ...

    @abstractmethod
    def matching_null(self, hypothesis: Hypothesis) -> Self | None:
        """The same but for what the hypothesis is about; None if no such scenario can be built."""

    def tuned(self, coefficient: Coefficient, value: float) -> Self | None:
        """The same with the coefficient at this value, if the model can put it there."""
        return None

    @property
    def covariate_count(self) -> int:
        """How many covariates its data sets have, for which each test must control."""
        return 0

    def normal_theory(self) -> tuple[float, int] | None:
        """The observed (partial) correlation and the number of covariates, if the data as
        measured are exactly jointly normal."""
        return None

    def family(self) -> dict[str, Any]:
        """An identity that it shares with all that `tuned` gives."""
        return self.identity()

    @abstractmethod
    def sampling(self, null: Self) -> Sampling:
        """What the data sets of its matching null are like."""

    @property
    @abstractmethod
    def calibrated(self) -> bool:
        """Whether `population` needs numerical work, which takes some hundredths of a second."""

    @property
    @abstractmethod
    def min_n(self) -> int: ...

    @abstractmethod
    def seconds(self, n: int) -> float:
        """Estimated CPU time to draw one data set."""

    def check(self) -> None:
        """Refuses what a new spec may not ask for. A stored scenario is read without this."""

    def explanation(self) -> list[str]:
        """Sentences for a methods section; those that scenarios share are printed once."""
        return [" ".join((type(self).__doc__ or "").split())]

    def options_in_use(self) -> list[str]:
        return [option for option in self.factors() if option != "label"]

    def subject(self, option: str) -> str:
        return self.terms[option].subject if option in self.terms else f"the setting {option}"

    def setting(self, option: str) -> str:
        """The option's value in words."""
        if term := self.terms.get(option):
            return term.unset if (value := getattr(self, option)) is None else term.value(value)
        return plain(self.factors().get(option))

    def meaning(self, option: str) -> Iterable[str]:
        """Sentences that define the option, as it is set here."""
        value = getattr(self, option, None)
        return self.terms[option].meaning(value) if value and option in self.terms else ()

    def clause(self, option: str) -> str:
        return f"{self.subject(option)} was {self.setting(option)}"

    def description(self) -> str:
        """All that is set, as in "the correlation rho was 0.3 and the distribution was ..."."""
        settings = [self.clause(option) for option in self.options_in_use()]
        return listed(settings) if settings else f"the {self.model} model was used"

    def entry(self) -> dict[str, Any]:
        return {"model": self.model, **self.model_dump(mode="json", exclude_defaults=True)}

    def block(self) -> dict[str, Any]:
        """As a spec's block, where a bare list would be the levels of a factor."""
        return {key: [v] if isinstance(v, list) else v for key, v in self.entry().items()}

    def identity(self) -> dict[str, Any]:
        """What decides the data. Two spellings of one scenario must give the same."""
        return self.entry()

    @abstractmethod
    def factors(self) -> dict[str, Any]:
        """The columns that describe this scenario in a table."""
