"""Starts, stops and reads the search or the small study that answers the planner's question."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from corrpower.analysis.advice import blind_spot
from corrpower.operations.local import Studies
from corrpower.presentation.planned_power import Finding, advice_paragraph, findings
from corrpower.solving.cases import read_question
from corrpower.solving.goal import Goal, Solution
from corrpower.web.planner_question import Asked
from corrpower_schema.errors import UnknownStudyError
from corrpower_schema.spec.document import Document
from corrpower_schema.spec.plan import plan_study
from corrpower_schema.spec.study import Study
from corrpower_schema.store import searches
from corrpower_schema.store import studies as stored
from corrpower_worker.execution.engine_version import ENGINE_VERSION

_CURVE_SHARES = (0.25, 0.5, 1.5)
_LEAST_ON_CURVE = 10


@dataclass(frozen=True)
class Outcome:
    state: Literal["idle", "running", "done", "failed"] = "idle"
    id: str | None = None
    findings: Sequence[Finding] = ()
    advice: Sequence[str] = ()
    paragraphs: Sequence[str] = ()
    notes: Sequence[str] = ()
    """Why it has failed, what holds it up, or what its answer must be read with."""
    progress: float | None = None
    rough: bool = False
    """Whether a curve has points from few replicates."""
    spec: dict[str, Any] = field(default_factory=dict)
    """A study that can be run, with the answer in place of the unknown."""


def outcome(studies: Studies, asked: Asked, action: str = "") -> Outcome:
    """Only the actions `start` and `stop` change anything."""
    try:
        if goal := asked.goal:
            return _of_search(studies, asked.spec, goal, action)
        return _of_study(studies, asked, action)
    except UnknownStudyError:  # someone has just deleted it
        return Outcome()


def _of_search(studies: Studies, spec: dict[str, Any], goal: Goal, action: str) -> Outcome:
    question = read_question(spec, goal, studies.catalog, studies.settings)
    if not (status := (studies.ask if action == "start" else studies.find_search)(question)):
        return Outcome()
    if action == "stop" and status.state == "running":
        studies.delete_search(status.id)
        return Outcome()
    solved = [(c, own) for c, own in zip(question.cases, status.solutions, strict=True) if own]
    found = [_finding(case.test.name, own, goal) for case, own in solved]
    if answers := sorted({own.row[goal.find] for _, own in solved} - {None}):
        block = spec["scenarios"][0] | {"r": answers}
        spec = spec | ({"n": answers} if goal.find == "n" else {"scenarios": [block]})
    return Outcome(
        status.state,
        status.id,
        found,
        paragraphs=[own.row["sentence"] for _, own in solved if own.usable],
        notes=[status.error] if status.error else status.warnings,
        rough=any(own.row["method"] == "simulation" for _, own in solved),
        spec=spec | {"alpha": question.cases[0].alpha},
    )


def _finding(test: str, solution: Solution, goal: Goal) -> Finding:
    row = solution.row
    return Finding(
        test,
        solution.headline,
        "" if solution.usable else row["sentence"].replace("--max-n", "limit on n"),
        row["power"],
        row["type_i_error"],
        solution.curve,
        (row[goal.find], goal.power) if solution.usable else None,
    )


def _of_study(studies: Studies, asked: Asked, action: str) -> Outcome:
    comparing = asked.values["question"] == "test"
    spec = {"name": asked.name, **asked.spec, "nulls": "matched"}
    study, _ = studies.prepare(Document(spec))
    if not comparing:
        spec["n"] = _curve_sizes(study, studies)
        study, _ = studies.prepare(Document(spec))
    if action == "start":
        status = studies.find_or_create(
            study, plan_study(study, studies.settings.with_brief_chunks())
        )
        if status.state in ("failed", "cancelled"):
            studies.retry(status.id)
    with studies.database.read() as connection:
        if not (study_id := stored.find_same(connection, study, ENGINE_VERSION)):
            return Outcome()
    if action == "stop" and not studies.status(study_id).finished:
        studies.cancel(study_id)
    status = studies.status(study_id)
    # It may have been extended, and then only what is asked here has to be complete.
    enough = status.state == "done" or status.chunks.done >= len(study.cells)
    if enough and not (snapshot := studies.as_asked(study_id, study, ["pairing"])).partial:
        found, paragraphs, advice = findings(snapshot, study, study.cells[0].n)
        blind = blind_spot(snapshot)
        if not comparing or all(own.power is None for own in found):
            return Outcome("done", study_id, found, (), paragraphs, blind, spec=spec)
        paragraphs = [] if blind else [advice_paragraph(study, advice)]
        return Outcome("done", study_id, found, blind or advice, paragraphs, spec=spec)
    if status.state == "failed":
        return Outcome("failed", study_id, notes=[own.error for own in status.errors[:1]])
    if status.finished:
        return Outcome()
    return Outcome("running", study_id, notes=status.warnings, progress=status.progress)


def _curve_sizes(study: Study, studies: Studies) -> list[int]:
    """The one that was asked for comes first."""
    n, scenario = study.cells[0].n, study.cells[0].scenario
    least = max(_LEAST_ON_CURVE + scenario.covariate_count, scenario.min_n)
    most = min(test.test.max_n(studies.settings) for test in study.tests)
    return [n, *sorted({min(max(round(share * n), least), most) for share in _CURVE_SHARES} - {n})]


def stored_margins(studies: Studies, answer_id: str) -> dict[str, str]:
    """The pilot values of a stored search or study, as the planner's fields."""
    with studies.database.read() as connection:
        try:
            spec = searches.get(connection, answer_id).question["spec"]
        except UnknownStudyError:
            spec = stored.get(connection, answer_id).spec
    both = spec["scenarios"][0].get("distribution")
    margins = {v: both.get(v, both) for v in "xy"} if isinstance(both, dict) else {}
    return {
        f"{v}_values": " ".join(map(str, margin.get("values", ())))
        for v, margin in margins.items()
        if isinstance(margin, dict)
    }
