"""The top level of a study spec. `study.py` resolves its tests and scenarios."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from corrpower_schema.spec.declarations import Level
from corrpower_schema.spec.fields import Choice, Count, Number, Section, Text, as_list
from corrpower_schema.truth import Hypothesis

MAX_TESTS = 100

Seed = Annotated[Count, Field(ge=0, lt=2**64)]
Alpha = Annotated[Number, Field(ge=1e-10, lt=1)]
_LISTED = BeforeValidator(as_list)
_DISTINCT = AfterValidator(lambda values: list(dict.fromkeys(values)))


class StudySpec(Section):
    """A simulation study: every test is run on every scenario at every n."""

    key_hints: ClassVar[dict[str, str]] = {
        "sample_size sample_sizes participants": "sample sizes are `n`",
        "reps nsim iterations simulations": "the number of data sets is `replicates`",
        "correlation r rho effect effect_size model": "that belongs in a block under `scenarios`",
        "power": "that is an option of `corrpower solve`",
    }

    name: Text = "study"
    """Shown in lists and reports."""
    seed: Seed = 0
    """The same seed draws the same data."""
    replicates: Count = Field(10_000, ge=1)
    """Data sets drawn for each cell; with a `precision`, the most."""
    precision: Annotated[Number, Field(ge=1e-4, le=0.05)] | None = None
    """The standard error at which a power stops, with its coverage. A type I error never does."""
    permutations: Count = Field(1000, ge=1)
    """For the permutation tests that do not set their own."""
    alpha: Annotated[
        list[Alpha], Field(min_length=1, max_length=20, fail_fast=True), _LISTED, _DISTINCT
    ] = Field([0.05])
    """Significance levels."""
    resampling_risk: Annotated[Number, Field(ge=0, le=0.01)] | None = None
    """The chance allowed that stopping early changes a decision; alpha / 500 if not given."""
    hypothesis: Annotated[Hypothesis, Choice] = "independence"
    """The null hypothesis, which decides which cells show type I error."""
    nulls: Annotated[Literal["given", "matched"], Choice] = "given"
    """`matched` adds each scenario's matching null, and the power at a type I error of alpha."""
    n: Annotated[list[Count], Field(min_length=1, fail_fast=True), _LISTED, _DISTINCT]
    """Sample sizes."""
    tests: Annotated[list[Any], Field(min_length=1, max_length=MAX_TESTS), _LISTED]
    """Names, or a name with options, as in `{name: pearson, alternative: greater}`."""
    scenarios: Annotated[list[Any], Field(min_length=1), _LISTED]
    """Blocks, each with one `model` and its keys. The lists in a block are crossed."""

    @property
    def levels(self) -> list[Level]:
        return [Level.of(alpha, self.resampling_risk) for alpha in self.alpha]
