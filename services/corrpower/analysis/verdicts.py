"""What a comparison of a study's tests finds."""

from typing import Literal

from pydantic import BaseModel

from corrpower.analysis.coverage import IntervalStanding
from corrpower.analysis.differences import Best, Difference, Estimate, LossToBest
from corrpower.analysis.validity import Validity

SMALLEST_GAIN = 0.01
Verdict = Literal[
    "recommended", "undecided", "outdone", "risky", "no_gain", "excess_size", "unchecked", "invalid"
]


class Standing(BaseModel):
    """A test against the baseline, without the power that excess size explains."""

    test: str
    worst_loss: Estimate
    mean_gain: Estimate
    best_gain: Estimate
    """In its best cell, which is the baseline's worst loss to it."""
    verdict: Verdict


class WrongSign(BaseModel):
    """The cell in which a test most often rejects in the wrong direction, if that is often."""

    test: str
    cell: int
    share: float


class Verdicts(BaseModel):
    alpha: float
    baseline: str
    max_loss: float
    partial: bool
    labelled_by: str | None
    """The earlier release that gave the cells their kinds, if one did."""
    cells: dict[int, str]
    """A description of each cell."""
    scenarios: dict[int, str]
    """By cell: a description of its scenario."""
    validity: list[Validity]
    wrong_signs: list[WrongSign]
    best: list[Best]
    losses_to_best: list[LossToBest]
    standings: list[Standing]
    pairs: list[Difference]
    other_questions: list[str]
    """The tests of another null than the baseline's, whose power is not compared with it."""
    intervals: list[IntervalStanding]
    advice: list[str]

    def with_verdict(self, verdict: Verdict) -> list[Standing]:
        return [standing for standing in self.standings if standing.verdict == verdict]

    @property
    def recommended(self) -> list[str]:
        return [standing.test for standing in self.with_verdict("recommended")]

    @property
    def valid(self) -> list[str]:
        """Release 0.1.0 set aside only the tests that it had seen fail."""
        passing = ("valid", "unknown") if self.labelled_by else ("valid",)
        return [validity.test for validity in self.validity if validity.status in passing]

    @property
    def invalid(self) -> list[str]:
        return [validity.test for validity in self.validity if validity.status == "invalid"]
