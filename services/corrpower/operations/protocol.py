"""What can be done with studies. The CLI, the HTTP API and Python all call this."""

import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from corrpower.aggregator.design import FIRST, Where
from corrpower.aggregator.snapshot import DETAILS, Detail, Snapshot, View
from corrpower.inputs.sources import SpecSource
from corrpower.operations.sample import Sample
from corrpower.presentation.answer import Answer
from corrpower.presentation.progress_bar import Progress, Watcher, watching
from corrpower.results import Results
from corrpower.solving.goal import Goal, SearchStatus
from corrpower_schema.errors import CorrpowerError, UnavailableError
from corrpower_schema.spec.fields import Count, Section, as_list, canonical
from corrpower_schema.status import StudyPage, StudyStatus

if TYPE_CHECKING:
    from corrpower.presentation.findings import Comparison

T = TypeVar("T")
SearchWatcher = Callable[[int, int], None]
"""Is told how many answers have been found, and of how many."""


class Check(BaseModel, frozen=True):
    """What a valid spec asks for. One without `n` has no cells, and serves `solve` alone."""

    name: str
    scenarios: int
    cells: int
    tests: list[str]
    replicates: int
    chunks: int
    cpu_seconds: float | None
    spec: dict[str, Any]
    """As it was understood."""


class Arguments(Section):
    """The rules for what is not a spec, the same on a database and over HTTP."""

    limit: Count = Field(1, ge=1, le=100)
    offset: Count = Field(0, ge=0, le=10**9)
    cell: Count = 0
    replicate: Count = 0
    details: Annotated[list[Detail], BeforeValidator(as_list)] = Field([])


class Operations(ABC):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def check(
        self,
        spec: SpecSource,
        *,
        replicates: int | None = None,
        precision: float | None = None,
        quick: bool = False,
    ) -> Check:
        """Validates a spec, and times a few replicates for its cost unless `quick` is set."""

    @abstractmethod
    def submit(self, spec: SpecSource, idempotency_key: str | None = None) -> StudyStatus:
        """Sending one key twice makes one study, so a lost reply can safely be asked for again."""

    @abstractmethod
    def status(self, study_id: str) -> StudyStatus: ...

    @abstractmethod
    def list(self, limit: int = 20, offset: int = 0) -> StudyPage:
        """Newest first."""

    @abstractmethod
    def cancel(self, study_id: str) -> StudyStatus:
        """Stops the study. What has been counted stays."""

    @abstractmethod
    def retry(self, study_id: str) -> StudyStatus:
        """Revives failed chunks, and lifts a cancellation."""

    @abstractmethod
    def extend(self, study_id: str, addition: SpecSource) -> StudyStatus:
        """Adds replicates, sizes, scenarios, tests or alphas. Only what is missing is computed."""

    @abstractmethod
    def delete(self, study_id: str) -> None: ...

    @abstractmethod
    def sample(self, study_id: str, cell: int, replicate: int) -> Sample:
        """One replicate's data set and its full p-values."""

    @abstractmethod
    def snapshot(
        self,
        study_id: str,
        where: Where | None = None,
        details: Collection[Detail] = DETAILS,
        view: View | None = None,
    ) -> Snapshot:
        """The rows that `where` keeps, all as they were at one moment.

        Details that are over their limit are left out, or refused if a `view` needs them.
        """

    @abstractmethod
    def attend(self, study_id: str, watch: Watcher) -> StudyStatus:
        """Does the caller's share of the computing: all of it, unless a service has workers."""

    @abstractmethod
    def start_search(self, spec: SpecSource, goal: Goal, **overrides: object) -> SearchStatus:
        """Stores a planning question. One that is stored already is not sought again."""

    @abstractmethod
    def search(self, search_id: str) -> SearchStatus: ...

    @abstractmethod
    def delete_search(self, search_id: str) -> None:
        """Also stops it."""

    @abstractmethod
    def attend_search(self, search_id: str) -> SearchStatus:
        """Does the caller's share of one step."""

    def solve(
        self,
        spec: SpecSource,
        goal: Goal,
        progress: SearchWatcher | None = None,
        **overrides: object,
    ) -> Answer:
        """Starts a search and waits for it."""
        return self.answer(self.start_search(spec, goal, **overrides), progress)

    def answer(self, status: SearchStatus, progress: SearchWatcher | None = None) -> Answer:
        """Waits for a search. An interruption cancels it."""
        attend = partial(self.attend_search, status.id)
        try:
            while True:
                solutions = [*filter(None, status.solutions)]
                if progress:
                    progress(len(solutions), len(status.solutions))
                if status.state != "running":
                    break
                earlier, status = status, outwait(attend, patience=600)
                for warning in set(status.warnings) - set(earlier.warnings):
                    print(f"Waiting: {warning}", file=sys.stderr)
        except BaseException:
            with suppress(CorrpowerError):
                self.delete_search(status.id)
            raise
        if status.error:
            raise CorrpowerError(status.error)
        return Answer(status.goal, status.factors, solutions)

    def results(
        self, study_id: str, where: Where | None = None, details: Collection[Detail] = DETAILS
    ) -> Results:
        """Complete in themselves: later changes to the study do not reach them."""
        return Results(self.snapshot(study_id, where, details))

    def comparison(
        self,
        study_id: str,
        baseline: str | None = None,
        alpha: float | None = None,
        max_loss: float | None = None,
    ) -> "Comparison":
        """As `results(...).compare(...)`, but reads only what that needs."""
        return self.for_comparison(study_id, alpha).compare(baseline, max_loss=max_loss)

    def distributions(self, study_id: str, where: Where | None = None) -> Snapshot:
        """What the coefficients' distributions need, which are the same at every alpha."""
        where = {"alpha": FIRST, **(where or {})}
        return self.snapshot(study_id, where, ["distributions"], "analysis")

    def for_comparison(self, study_id: str, alpha: float | None) -> Results:
        where = {"alpha": FIRST if alpha is None else alpha}
        return Results(self.snapshot(study_id, where, ["pairing"], "analysis"))

    def for_report(self, study_id: str) -> Results:
        return Results(self.snapshot(study_id, view="report"))

    def for_figure(
        self, study_id: str, figure: str, where: Where, alpha: float | None = None
    ) -> Results:
        """One alpha of all cells and tests, since those that are not drawn decide validity too."""
        named = {canonical(column): wanted for column, wanted in where.items()}
        one = {"alpha": named.get("alpha", FIRST) if alpha is None else alpha}
        details = DETAILS if canonical(figure) == "distributions" else DETAILS[:1]
        return Results(self.snapshot(study_id, one, details, "analysis"))

    def wait(self, study_id: str, progress: Progress = False, patience: float = 600) -> StudyStatus:
        """Returns once the study has finished. Rides out `patience` seconds of outage."""
        pause = 0.1
        with watching(progress) as watch:
            while True:
                status = outwait(lambda: self.attend(study_id, watch), patience)
                watch(status)
                if status.finished:
                    return status
                time.sleep(pause := min(1.0, pause * 1.2))


def outwait(attempt: Callable[[], T], patience: float) -> T:
    deadline = time.monotonic() + patience
    while True:
        try:
            return attempt()
        except UnavailableError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.5)
