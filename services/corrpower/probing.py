"""Runs the short-lived studies of a search, here or on the service, and removes them again."""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from corrpower.analysis.data import Row
from corrpower.local import compute
from corrpower.studies import Studies
from corrpower_schema.errors import CorrpowerError
from corrpower_schema.settings import Settings

if TYPE_CHECKING:
    from corrpower.client import Client

_AT_ONCE = 32
_LOCAL_CHUNK_SECONDS = 0.3  # so that even a small probe uses every core


class Prober:
    def __init__(self, settings: Settings, client: "Client | None", workers: int | None) -> None:
        chunk_seconds = min(settings.chunk_seconds, _LOCAL_CHUNK_SECONDS)
        self._studies = client or Studies(
            settings.model_copy(update={"chunk_seconds": chunk_seconds})
        )
        self._workers = workers
        self._open: dict[int, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(CorrpowerError):
            for study_id in self._open.values():
                self._studies.delete(study_id)
        if isinstance(self._studies, Studies):
            self._studies.__exit__()

    def complete(
        self, tasks: Sequence[Generator[Any, list[Row], Row]], watch: Callable[[int, int], None]
    ) -> list[Row]:
        """Several tasks have a study open at a time, which keeps a service's workers busy."""
        answers: dict[int, Row] = {}

        def advance(task: int, rows: Any) -> None:
            try:
                self._open[task] = self._studies.submit(tasks[task].send(rows)).id
            except StopIteration as end:
                answers[task] = end.value

        while len(answers) < len(tasks):
            watch(len(answers), len(tasks))
            started = len(answers) + len(self._open)
            if started < len(tasks) and len(self._open) < _AT_ONCE:
                advance(started, None)
                continue
            task, study_id = next(iter(self._open.items()))
            rows = self._rows(study_id)
            self._studies.delete(self._open.pop(task))
            advance(task, rows)
        return [answers[task] for task in range(len(tasks))]

    def _rows(self, study_id: str) -> list[Row]:
        if isinstance(self._studies, Studies):
            status = compute(self._studies, study_id, self._workers, lambda _: None)
        else:
            status = self._studies.wait(study_id)
        if status.state != "done":
            causes = "".join(f": {error.error}" for error in status.errors[:1])
            raise CorrpowerError(f"a study of the search is {status.state}{causes}")
        return self._studies.results(study_id).rows
