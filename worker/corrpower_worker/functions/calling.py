"""Calls a user's function, and says where in their code it went wrong."""

import inspect
import linecache
import sysconfig
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from corrpower_schema.errors import CorrpowerError
from corrpower_schema.spec.fields import canonical, digest

T = TypeVar("T")
Role = Literal["p_value", "statistic", "model"]
_Frame = tuple[str, int, str]
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_SHOWN_FRAMES = 5


def is_users(file: str) -> bool:
    return not file.startswith((*_LIBRARIES, "<frozen"))


class FunctionError(CorrpowerError):
    """A function that was given as a test or a model has failed."""

    def __init__(self, message: str, frames: tuple[_Frame, ...] = ()) -> None:
        super().__init__(message, frames)

    def __str__(self) -> str:
        # The lines are looked up only now, since a notebook's cells are known to its process alone.
        lines = [self.args[0]]
        for file, number, name in self.args[1]:
            lines.append(f'  File "{file}", line {number}, in {name}')
            if source := linecache.getline(file, number).strip():
                lines.append(f"    {source}")
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    role: Role
    code: Callable[..., Any]
    options: set[str]
    """The keys that the spec passes on to it, in canonical spelling."""
    _timings: dict[str, float] = field(default_factory=dict)

    def parameters(self) -> list[inspect.Parameter]:
        """Those after the two that every function has."""
        try:
            return list(inspect.signature(self.code).parameters.values())[2:]
        except ValueError:  # compiled functions may not tell
            return [inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)]

    def keywords(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Spelt as the function spells them."""
        spelt = {canonical(parameter.name): parameter.name for parameter in self.parameters()}
        return {spelt.get(key, key): value for key, value in options.items()}

    def call(self, read: Callable[[Any], T], *arguments: Any, **keywords: Any) -> T:
        """`read` takes the result, and raises ValueError if that will not do."""
        try:
            result = self.code(*arguments, **keywords)
        except (Exception, SystemExit) as error:
            stack = traceback.extract_tb(error.__traceback__)[1:]
            own = [frame for frame in stack if is_users(frame.filename)] or stack[-1:]
            frames = tuple((f.filename, f.lineno or 0, f.name) for f in own[-_SHOWN_FRAMES:])
            raise self.failure(f"raised {type(error).__name__}: {error}", frames) from None
        try:
            return read(result)
        except ValueError as error:
            raise self.failure(str(error)) from None

    def failure(self, what: str, frames: tuple[_Frame, ...] = ()) -> FunctionError:
        """Placed at the function's first line, if no other is to blame."""
        if not frames and (code := getattr(inspect.unwrap(self.code), "__code__", None)):
            frames = ((code.co_filename, code.co_firstlineno, code.co_name),)
        kind = "model" if self.role == "model" else "test"
        return FunctionError(f"the {kind} {self.name} {what}", frames)

    def seconds(self, trial: Callable[[], object], *case: object) -> float:
        """The time of one call, found once for each case. It sizes chunks, and changes no count."""
        if (key := digest(case)) not in self._timings:
            times: list[float] = []
            while len(times) < 2 or (len(times) < 5 and sum(times[1:]) < 0.01):
                started = time.perf_counter()
                with suppress(FunctionError):  # the trial's data may not be of the kind it needs
                    trial()
                times.append(time.perf_counter() - started)
            self._timings[key] = min(times)
        return self._timings[key]
