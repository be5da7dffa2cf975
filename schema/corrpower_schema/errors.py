"""The failures that users can meet. Each is reported as a message, never as a traceback."""

from collections.abc import Iterable
from dataclasses import dataclass

Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    """One thing wrong with an input, and where it is."""

    message: str
    place: Place = ()
    line: int | None = None

    @property
    def path(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.place)
        return "".join(steps).removeprefix(".")

    def __str__(self) -> str:
        where = ", ".join(filter(None, [f"line {self.line}" if self.line else "", self.path]))
        return f"{where}: {self.message}" if where else self.message


class CorrpowerError(Exception):
    """A failure whose message is meant for the user."""


class InputError(CorrpowerError, ValueError):
    """The user's input is wrong."""

    def __init__(self, problems: str | Iterable[Problem], *place: str | int) -> None:
        self.problems = [Problem(problems, place)] if isinstance(problems, str) else list(problems)
        super().__init__("\n".join(map(str, self.problems)))

    def within(self, *place: str | int) -> "InputError":
        return InputError(Problem(p.message, place + p.place) for p in self.problems)


class TooLargeError(InputError):
    """The input has more bytes than the limit."""


class UnknownStudyError(InputError):
    """No study has this id."""


class ConflictError(InputError):
    """The request does not fit what is already stored."""


class StorageError(CorrpowerError):
    """The database's disk is full or failing. Trying again helps only once someone has acted."""


class UnavailableError(CorrpowerError):
    """The database or the service cannot be reached; trying again may help."""
