"""Searches on a database. The scheduler takes their steps, or else the local caller."""

from abc import abstractmethod
from contextlib import suppress
from typing import Any, TypedDict

from corrpower.inputs.sources import SpecSource, load_spec
from corrpower.operations.protocol import Operations
from corrpower.solving.cases import Question, read_question
from corrpower.solving.goal import Goal, SearchStatus, Solution
from corrpower.solving.steps import cell_counts, next_step
from corrpower_schema.errors import CorrpowerError, InputError, UnknownStudyError
from corrpower_schema.settings import Settings
from corrpower_schema.spec.fields import digest
from corrpower_schema.spec.plan import Plan, plan_study
from corrpower_schema.spec.study import Study, resolve_study
from corrpower_schema.store import progress, searches, studies
from corrpower_schema.store.database import Database, Record
from corrpower_worker.catalog import FullCatalog
from corrpower_worker.execution.engine_version import ENGINE_VERSION
from corrpower_worker.functions.gathering import FunctionCatalog

_CASES_AT_ONCE = 16
_QUESTIONS_KEPT = 16


class _Trail(TypedDict):
    """What is stored of one case."""

    history: list[Any]
    studies: list[str]
    """Those of its current step."""
    solution: dict[str, Any] | None


class Searches(Operations):
    """A step is an ordinary study, so `Studies` supplies the rest."""

    def __init__(self, settings: Settings, catalog: FullCatalog) -> None:
        self.settings, self.catalog = settings, catalog
        self._questions: dict[str, Question] = {}
        """By search, so that no step reads the spec again."""

    @property
    @abstractmethod
    def database(self) -> Database: ...

    def start_search(self, spec: SpecSource, goal: Goal, **overrides: object) -> SearchStatus:
        with load_spec(spec, self.settings).overridden(**overrides) as data:
            question = read_question(data, goal, self.catalog, self.settings)
        return self.ask(question)

    def ask(self, question: Question) -> SearchStatus:
        """As `start_search`, for a question that has been read."""
        with self.database.write() as connection:
            search_id = searches.find_or_create(
                connection,
                _fingerprint(question),
                engine_version=ENGINE_VERSION,
                private=isinstance(self.catalog, FunctionCatalog),
                question={
                    "spec": question.study.spec.model_dump(exclude_none=True),
                    "goal": question.goal.model_dump(),
                    "factors": question.factors,
                },
                cases=[_Trail(history=[], studies=[], solution=None) for _ in question.cases],
            )
        self._keep(search_id, question)
        self.advance_search(search_id)
        return self.search(search_id)

    def find_search(self, question: Question) -> SearchStatus | None:
        with self.database.read() as connection:
            search_id = searches.find(connection, _fingerprint(question))
        return self.search(search_id) if search_id else None

    def search(self, search_id: str) -> SearchStatus:
        with self.database.read() as connection:
            row = searches.get(connection, search_id)
            steps = searches.unfinished_steps(connection, search_id)[:1]
            warnings = [progress.status(connection, s, ENGINE_VERSION).warnings for s in steps]
        return SearchStatus(
            id=row.id,
            state=row.state,
            goal=row.question["goal"],
            factors=row.question["factors"],
            solutions=[trail["solution"] for trail in row.cases],
            error=row.error,
            # Without those that name the step, whose id is of no use to the caller.
            warnings=[own for of_step in warnings for own in of_step if steps[0] not in own],
        )

    def attend_search(self, search_id: str) -> SearchStatus:
        with self.database.read() as connection:
            steps = searches.unfinished_steps(connection, search_id)
        for step in steps:
            with suppress(UnknownStudyError):  # another process has finished it
                self.attend(step, lambda status: None)
        self.advance_search(search_id)
        return self.search(search_id)

    def delete_search(self, search_id: str) -> None:
        with self.database.write() as connection:
            searches.delete(connection, search_id)

    def advance_search(self, search_id: str) -> None:
        with self.database.read() as connection:
            row = searches.get(connection, search_id)
            busy = set(searches.unfinished_steps(connection, search_id))
        unsolved = [c for c, trail in enumerate(row.cases) if not trail["solution"]]
        idle = [c for c in unsolved if busy.isdisjoint(row.cases[c]["studies"])]
        room = _CASES_AT_ONCE - len(unsolved) + len(idle)
        if row.state != "running" or not (idle and room):
            return
        try:
            self._take_steps(row, idle, room)
        except UnknownStudyError:
            pass  # someone else has just taken this step, or cancelled the search
        except (InputError, _StepFailedError) as error:
            with self.database.write() as connection:
                if searches.revise(connection, row, state="failed", error=str(error)):
                    searches.delete_steps(connection, search_id)

    def _keep(self, search_id: str, question: Question) -> Question:
        if len(self._questions) >= _QUESTIONS_KEPT:
            self._questions.clear()
        return self._questions.setdefault(search_id, question)

    def _question(self, row: Record) -> Question:
        if question := self._questions.get(row.id):
            return question
        spec, goal = row.question["spec"], Goal.parse(row.question["goal"])
        return self._keep(row.id, read_question(spec, goal, self.catalog, self.settings))

    def _take_steps(self, row: Record, idle: list[int], room: int) -> None:
        """Works outside any transaction, and stores the outcome only if no one else was quicker."""
        question, brief = self._question(row), self.settings.with_brief_chunks()
        trails: list[_Trail] = row.cases
        finished: list[str] = []
        planned: dict[str, tuple[Study, Plan]] = {}
        for c in sorted(idle, key=lambda c: not trails[c]["studies"]):
            trail = trails[c]
            if not room:
                break
            if trail["studies"]:
                trail["history"].append(list(map(self._counts, trail["studies"])))
                finished += trail["studies"]
            step = next_step(question.cases[c], trail["history"])
            if isinstance(step, Solution):
                trail["studies"], trail["solution"] = [], step.model_dump()
                continue
            trail["studies"], room = [studies.new_id() for _ in step], room - 1
            for key, spec in zip(trail["studies"], step, strict=True):
                study = resolve_study(spec, self.catalog, brief)
                planned[key] = study, plan_study(study, brief)
        state = "done" if all(trail["solution"] for trail in trails) else "running"
        with self.database.write() as connection:
            if searches.revise(connection, row, cases=trails, state=state):
                for key, own in planned.items():
                    studies.create(
                        connection, *own, ENGINE_VERSION, {}, study_id=key, search=row.id
                    )
                for study_id in finished:
                    studies.delete(connection, study_id)

    def _counts(self, study_id: str) -> list[Any]:
        snapshot = self.snapshot(study_id, details=["pairing"])
        if errors := snapshot.status.errors:
            raise _StepFailedError(f"a step of the search failed: {errors[0].error}")
        return cell_counts(snapshot)


def _fingerprint(question: Question) -> str:
    return digest([question.study.fingerprint, question.goal.model_dump(), ENGINE_VERSION])


class _StepFailedError(CorrpowerError):
    pass
