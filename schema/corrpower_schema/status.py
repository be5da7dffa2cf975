"""How far a study has come, as every interface reports it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from corrpower_schema.errors import CorrpowerError

State = Literal["queued", "running", "done", "failed", "cancelled"]


class ChunkCounts(BaseModel, frozen=True):
    pending: int = 0
    queued: int = 0
    running: int = 0
    done: int = 0
    failed: int = 0


class ChunkError(BaseModel, frozen=True):
    cell: int
    start: int
    stop: int
    error: str

    def __str__(self) -> str:
        return f"cell {self.cell}, replicates {self.start} to {self.stop - 1}: {self.error}"


class StudyStatus(BaseModel, frozen=True):
    id: str
    name: str
    state: State
    progress: float
    """From 0 to 1, by estimated cost."""
    eta_seconds: float | None
    cpu_seconds: float
    created_at: datetime
    engine_version: int
    chunks: ChunkCounts
    errors: list[ChunkError]
    """The first few chunks that have failed for good."""
    warnings: list[str]

    @property
    def finished(self) -> bool:
        return self.state in ("done", "failed", "cancelled")

    @property
    def percent(self) -> str:
        """Rounded down, so that 100% means done."""
        return f"{int(self.progress * 100)}%"

    def raise_unless_done(self) -> None:
        if self.state != "done":
            outcome = "has failed" if self.state == "failed" else f"is {self.state}"
            advice = (
                f"study {self.id} {outcome} at {self.percent}; `corrpower table {self.id}` shows "
                f"the partial results, and `corrpower retry {self.id}` takes it up again"
            )
            raise CorrpowerError("\n".join([*map(str, self.errors), advice]))


class StudyPage(BaseModel, frozen=True):
    studies: list[StudyStatus]
    """Newest first."""
    total: int
