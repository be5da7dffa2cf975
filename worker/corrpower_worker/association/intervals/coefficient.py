"""A test of a correlation coefficient, which can also give an interval, or test another null."""

import math
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from corrpower_schema.errors import InputError
from corrpower_schema.spec.declarations import Level, Samples
from corrpower_schema.spec.fields import Choice, Count, Number
from corrpower_schema.spec.phrases import counted, figure
from corrpower_schema.truth import CLEARLY, Hypothesis, Population, Truth
from corrpower_worker.arrays import Floats
from corrpower_worker.association.intervals.bootstrap import Bca, Percentile, Resamples, Weighted
from corrpower_worker.association.intervals.confidence import Confidence, IntervalEvidence
from corrpower_worker.association.intervals.fisher import FisherZ, distribution_free_variance
from corrpower_worker.association.intervals.weighted import by_repeating
from corrpower_worker.association.kinds import CorrelationTest, Findings
from corrpower_worker.data.batch import Batch
from corrpower_worker.data.evidence import Evidence

Method = Literal["fisher", "adf", "percentile", "bca"]
BOOTSTRAPS: tuple[Method, ...] = ("percentile", "bca")
_RESAMPLES = 2000
_TITLES = {
    "fisher": "Fisher's z interval",
    "adf": "an asymptotically distribution-free interval for Fisher's z",
    "percentile": "a percentile bootstrap interval",
    "bca": "a bias-corrected and accelerated (BCa) bootstrap interval",
}


class CoefficientTest(CorrelationTest):
    methods: ClassVar[tuple[Method, ...]] = BOOTSTRAPS
    """Its intervals, the default first."""
    z_variance: ClassVar[str] = "1 / (n - 3)"
    """What `fisher_variance` computes, for prose."""
    fisher_min_n: ClassVar[int] = 4

    interval: Annotated[Method, Choice] | None = None
    """Adds its coverage, width, bias and RMSE. A list makes several tests."""
    resamples: Count = Field(_RESAMPLES, ge=20, le=10**6)
    """Of a bootstrap interval."""
    max_width: Annotated[Number, Field(gt=0, lt=2)] | None = None
    """Adds the assurance: the share of intervals that are no wider than this."""
    against: Annotated[Number, Field(gt=-1, lt=1)] | None = None
    """A null value other than zero. The test rejects if the interval excludes it."""
    within: Annotated[Number, Field(gt=0, lt=1)] | None = None
    """Equivalence: the test rejects if the 1 - 2 alpha interval lies within plus and minus this."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.interval not in (None, *self.methods):
            raise InputError(f"{self.name} has these: {', '.join(self.methods)}", "interval")
        if self.max_width and not self.interval:
            raise InputError("give the `interval` that is to be so narrow", "max_width")
        if self.within is not None and (
            self.against is not None or self.alternative != "two_sided"
        ):
            raise InputError("equivalence has no `against` and no side", "within")
        if self.other_null and "permutations" in type(self).model_fields:
            raise InputError("`against` and `within` permute nothing; use pearson")
        return self

    @model_validator(mode="after")
    def _without_unused_resamples(self) -> Self:
        """They may stand beside a list of intervals, of which only some resample."""
        if self.resamples != _RESAMPLES and not self.method_in_use:
            raise InputError("give an `interval` to resample: percentile or bca", "resamples")
        if not self.values_kept:
            vars(self)["resamples"] = _RESAMPLES
        return self

    def check_covariates(self) -> None:
        super().check_covariates()
        if self.method_in_use not in (None, "fisher"):
            raise InputError(
                f"the {self.method_in_use} interval is built from pairs, and cannot control for "
                "covariates; use `interval: fisher`"
            )

    @property
    def other_null(self) -> bool:
        return self.against is not None or self.within is not None

    @property
    def method_in_use(self) -> Method | None:
        return self.interval or (self.methods[0] if self.other_null else None)

    @property
    def min_n(self) -> int:
        return self.fisher_min_n if self.method_in_use in ("fisher", "adf") else 3

    @property
    def values_kept(self) -> int:
        return self.resamples if self.method_in_use in BOOTSTRAPS else 0

    def fisher_variance(self, coefficients: Floats, n: int) -> Floats | float:
        return 1 / (n - 3)

    def weighted(self, batch: Batch) -> Weighted:
        return by_repeating(batch, lambda resamples: self.evidence(resamples, {}).statistics)

    def resample_seconds(self, n: int) -> float:
        return 2e-7 + 5e-9 * n * math.log2(n)

    def total_seconds(self, n: int, level: Level) -> float:
        samples = self.values_kept + n * (self.method_in_use == "bca")
        return self.seconds(n, level) + samples * self.resample_seconds(n)

    def examine(self, batch: Batch, known: Findings) -> Evidence:
        if not self.method_in_use or self in known:
            return super().examine(batch, known)
        plain = self._with(None).examine(batch, known)
        confidence = self._confidence(batch, plain.statistics, known)
        known[self] = IntervalEvidence(
            plain, confidence, self.alternative, self.against, self.within
        )
        return known[self]

    def _with(self, interval: Method | None) -> Self:
        """The same test of zero, whose work this one shares."""
        options = {"interval": interval, "resamples": self.resamples if interval else _RESAMPLES}
        return self.model_copy(update=options | dict.fromkeys(["max_width", "against", "within"]))

    def _confidence(self, batch: Batch, observed: Floats, known: Findings) -> Confidence:
        if self.method_in_use == "fisher":
            return FisherZ(
                observed, self.fisher_variance(observed, batch.n - len(batch.covariates))
            )
        if self.method_in_use == "adf":
            return FisherZ(observed, distribution_free_variance(batch, observed))
        if (percentile := self._with("percentile")) == self:
            return Percentile(Resamples(batch, self.weighted(batch), self.resamples))
        shared = percentile.examine(batch, known)
        assert isinstance(shared, IntervalEvidence)
        assert isinstance(shared.confidence, Percentile)
        is_bca = self.method_in_use == "bca"
        return Bca(shared.confidence.resamples, observed) if is_bca else shared.confidence

    def null_value(self, population: Population) -> float | None:
        if self.within is None:
            return self.against
        return math.copysign(self.within, self.coefficient(population)[0])

    def truth(self, population: Population, hypothesis: Hypothesis) -> Truth:
        if not self.method_in_use:
            return super().truth(population, hypothesis)
        value, error = self.coefficient(population)
        if (null_value := self.null_value(population)) is None:
            return super().truth(population, hypothesis)._replace(value=value)
        gap = value - null_value if self.within is None else abs(value) - self.within
        side = 0 if abs(gap) <= CLEARLY * error + 2e-5 else int(math.copysign(1, gap))
        alternative = self.alternative if self.within is None else "less"
        null_holds = side in (0, {"greater": -1, "less": 1}.get(alternative))
        direction = 0 if null_holds or self.within else side
        return Truth(null_holds, not side, direction, error > 0, value=value)

    def full_name(self) -> str:
        if self.within is not None:
            name = super(CorrelationTest, self).full_name()
            return f"{name}, for equivalence within ±{figure(self.within)}"
        if self.against is None:
            return super().full_name()
        side = {"greater": "one-sided, above", "less": "one-sided, below"}.get(self.alternative)
        name = super(CorrelationTest, self).full_name()
        return f"{name}, {side or 'two-sided, against'} a null value of {figure(self.against)}"

    def procedure(self) -> list[str]:
        """What defines the coefficient."""
        return []

    def p_value_procedure(self, samples: Samples) -> str:
        k = samples.covariates
        student = f"a t test on n - {'2 - k' if k == 'k' else 2 + k} degrees of freedom"
        return next(iter(self._permuting()), student)

    def whole_procedure(self, samples: Samples) -> list[str]:
        of_zero = [*self.procedure(), self.p_value_procedure(samples)]
        if not (method := self.method_in_use):
            return of_zero
        interval = _TITLES[method]
        reduced = f", where n is reduced by {samples.covariates}" * bool(samples.covariates)
        interval += f" (variance {self.z_variance}{reduced})" * (method == "fisher")
        if self.values_kept:
            interval += f" from {counted(self.resamples, 'resample')} of the pairs"
        if not self.other_null:
            return [*of_zero, interval]
        rule = "excludes that value"
        if self.within:
            rule = "lies inside those bounds at the level 1 - 2 alpha"
        return [*self.procedure(), f"the null rejected if {interval} {rule}"]
