"""What a comparison of a study's tests finds."""

from typing import Literal

from pydantic import BaseModel

from corrpower.analysis.differences import Best, Difference, Estimate
from corrpower.analysis.validity import Validity

Verdict = Literal["recommended", "undecided", "outdone", "risky", "no_gain", "invalid"]


class Standing(BaseModel):
    """A test against the baseline."""

    test: str
    worst_loss: Estimate
    mean_gain: Estimate
    verdict: Verdict


class Verdicts(BaseModel):
    alpha: float
    baseline: str
    max_loss: float
    partial: bool
    cells: dict[int, str]
    """A description of each cell."""
    validity: list[Validity]
    best: list[Best]
    standings: list[Standing]
    pairs: list[Difference]
    advice: list[str]

    def with_verdict(self, verdict: Verdict) -> list[Standing]:
        return [standing for standing in self.standings if standing.verdict == verdict]

    @property
    def recommended(self) -> list[str]:
        return [standing.test for standing in self.with_verdict("recommended")]

    @property
    def invalid(self) -> list[str]:
        return [validity.test for validity in self.validity if validity.status == "invalid"]
