"""Runs the short-lived studies of a search, and removes them again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from corrpower.aggregator.snapshot import Row
from corrpower.operations.protocol import Operations
from corrpower.solving.solver import Task
from corrpower_schema.errors import CorrpowerError

_AT_ONCE = 32


def complete(
    lab: Operations, tasks: Sequence[Task], progress: Callable[[int, int], None]
) -> list[Row]:
    """Several tasks have a study open at a time, which keeps a service's workers busy."""
    answers: dict[int, Row] = {}
    open_studies: dict[int, str] = {}

    def advance(task: int, rows: Any) -> None:
        try:
            open_studies[task] = lab.submit(tasks[task].send(rows)).id
        except StopIteration as end:
            answers[task] = end.value

    try:
        while len(answers) < len(tasks):
            progress(len(answers), len(tasks))
            started = len(answers) + len(open_studies)
            if started < len(tasks) and len(open_studies) < _AT_ONCE:
                advance(started, None)
                continue
            task, study_id = next(iter(open_studies.items()))
            rows = _rows(lab, study_id)
            lab.delete(open_studies.pop(task))
            advance(task, rows)
    finally:
        with suppress(CorrpowerError):
            for study_id in open_studies.values():
                lab.delete(study_id)
    return [answers[task] for task in range(len(tasks))]


def _rows(lab: Operations, study_id: str) -> list[Row]:
    if (status := lab.wait(study_id)).state != "done":
        causes = "".join(f": {error.error}" for error in status.errors[:1])
        raise CorrpowerError(f"a study of the search is {status.state}{causes}")
    return lab.snapshot(study_id, details=()).rows()
