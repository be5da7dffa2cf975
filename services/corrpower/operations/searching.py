"""Takes a stored search one step further. The scheduler does that, or else the local caller."""

from typing import Any, TypedDict

from corrpower.aggregator.collecting import take_snapshot
from corrpower.solving.cases import Question, read_question
from corrpower.solving.goal import Goal, SearchStatus, Solution
from corrpower.solving.steps import counted, next_step
from corrpower_schema.errors import CorrpowerError, InputError, UnknownStudyError
from corrpower_schema.settings import Settings
from corrpower_schema.spec.declarations import AnyCatalog
from corrpower_schema.spec.fields import digest
from corrpower_schema.spec.plan import plan_study
from corrpower_schema.spec.study import Study, resolve_study
from corrpower_schema.store import progress, searches, studies
from corrpower_schema.store.database import Database, Record
from corrpower_worker.execution.engine_version import ENGINE_VERSION
from corrpower_worker.functions.gathering import FunctionCatalog

_CASES_AT_ONCE = 16
BRIEF_CHUNK_SECONDS = 0.15  # so that even a small step uses every core


class _Trail(TypedDict):
    """What is stored of one case."""

    history: list[Any]
    studies: list[str]
    """Those of its current step."""
    solution: dict[str, Any] | None


class Searches:
    def __init__(self, database: Database, catalog: AnyCatalog, settings: Settings) -> None:
        self._database, self._catalog = database, catalog
        brief = min(settings.chunk_seconds, BRIEF_CHUNK_SECONDS)
        self._settings = settings.model_copy(update={"chunk_seconds": brief})

    def start(self, question: Question) -> str:
        goal = question.goal.model_dump()
        trails = [_Trail(history=[], studies=[], solution=None) for _ in question.cases]
        with self._database.write() as connection:
            search_id = searches.find_or_create(
                connection,
                _fingerprint(question),
                engine_version=ENGINE_VERSION,
                private=isinstance(self._catalog, FunctionCatalog),
                question={
                    "spec": question.study.spec.model_dump(exclude_none=True),
                    "goal": goal,
                    "factors": question.factors,
                },
                cases=trails,
            )
        self.advance(search_id)
        return search_id

    def find(self, question: Question) -> str | None:
        with self._database.read() as connection:
            return searches.find(connection, _fingerprint(question))

    def status(self, search_id: str) -> SearchStatus:
        with self._database.read() as connection:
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
            warnings=[own for of_step in warnings for own in of_step if steps[0] not in own],
        )

    def unfinished_steps(self, search_id: str) -> list[str]:
        with self._database.read() as connection:
            return searches.unfinished_steps(connection, search_id)

    def delete(self, search_id: str) -> None:
        with self._database.write() as connection:
            searches.delete(connection, search_id)

    def advance(self, search_id: str) -> None:
        with self._database.read() as connection:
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
            with self._database.write() as connection:
                if searches.revise(connection, row, state="failed", error=str(error)):
                    searches.delete_steps(connection, search_id)

    def _take_steps(self, row: Record, idle: list[int], room: int) -> None:
        """Works outside any transaction, and stores the outcome only if no one else was quicker."""
        goal = Goal.parse(row.question["goal"])
        question = read_question(row.question["spec"], goal, self._catalog, self._settings)
        trails: list[_Trail] = row.cases
        finished: list[str] = []
        planned: dict[str, Study] = {}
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
            own = {studies.new_id(): resolve_study(s, self._catalog, self._settings) for s in step}
            trail["studies"], planned, room = list(own), planned | own, room - 1
        plans = {key: plan_study(study, self._settings) for key, study in planned.items()}
        state = "done" if all(trail["solution"] for trail in trails) else "running"
        with self._database.write() as connection:
            if searches.revise(connection, row, cases=trails, state=state):
                for key, study in planned.items():
                    studies.create(
                        connection,
                        study,
                        plans[key],
                        ENGINE_VERSION,
                        {},
                        study_id=key,
                        search=row.id,
                    )
                for study_id in finished:
                    studies.delete(connection, study_id)

    def _counts(self, study_id: str) -> list[Any]:
        snapshot = take_snapshot(
            self._database, study_id, ENGINE_VERSION, self._settings, details=["pairing"]
        )
        if snapshot.status.errors:
            raise _StepFailedError(
                f"a step of the search failed: {snapshot.status.errors[0].error}"
            )
        return counted(snapshot)


def _fingerprint(question: Question) -> str:
    return digest([question.study.fingerprint, question.goal.model_dump(), ENGINE_VERSION])


class _StepFailedError(CorrpowerError):
    pass
