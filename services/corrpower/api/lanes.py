"""Whatever may be costly runs in another process, which is ended when it is over a limit.

So no request can hold up the server or outlast its caller, whatever a plug-in or SciPy does. A
task starts in the quick lane, and starts again in the slow one if it is, or turns out, too heavy.
"""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import psutil

from corrpower.operations.local import Studies
from corrpower_schema.errors import CorrpowerError, InputError
from corrpower_schema.settings import Settings

T = TypeVar("T")
Gone = Callable[[], Awaitable[bool]]
"""Whether the caller has stopped waiting."""

_QUICK_SECONDS, _QUICK_BYTES = 3.0, 300 * 10**6
_IDLE_BYTES = 280 * 10**6
_PATIENCE = 5
"""Seconds are CPU time, since a busy machine is no fault of a task. On the clock, it has so many
times as long."""
_FORECAST_ERROR = 10
"""A forecast decides only if it is this many times over a limit."""


@dataclass(frozen=True)
class Task(Generic[T]):
    """A call that takes `Studies` first. It is pickled, and may be ended and then repeated."""

    function: Callable[..., T]
    arguments: tuple[Any, ...]
    options: dict[str, Any]


class _TooHeavyError(Exception):
    """For the quick lane."""


@dataclass(frozen=True)
class _Budget:
    seconds: float
    bytes: int

    def refusal(self, resource: str) -> InputError:
        limit = f"{self.seconds:g} s" if resource == "seconds" else f"{self.bytes / 1e6:,.0f} MB"
        return InputError(
            f"this needs more than the {limit} that the service gives one request "
            f"(CORRPOWER_MAX_REQUEST_{resource.upper()}). Ask for less, or run the command on the "
            "service's database, where there is no such limit: "
            "`docker compose exec api corrpower ...`"
        )


class Lanes:
    def __init__(self, settings: Settings) -> None:
        whole = _Budget(settings.max_request_seconds, settings.max_request_bytes)
        brief = _Budget(min(whole.seconds, _QUICK_SECONDS), min(whole.bytes, _QUICK_BYTES))
        self._quick, self._slow = _Lane(settings, brief, whole), _Lane(settings, whole, None)

    async def run(self, task: Task[T], gone: Gone) -> T:
        with contextlib.suppress(_TooHeavyError):
            return await self._quick.run(task, gone)
        return await self._slow.run(task, gone)

    def open(self) -> None:
        self._quick.start()

    def close(self) -> None:
        self._quick.stop()
        self._slow.stop()


class _Lane:
    """One process, and a queue for it that holds neither threads nor connections."""

    def __init__(self, settings: Settings, budget: _Budget, beyond: _Budget | None) -> None:
        self._settings, self._budget, self._beyond = settings, budget, beyond
        self._turn = asyncio.Lock()
        self._process: Any = None

    def start(self) -> None:
        # Forking is unsafe beside threads, and not offered everywhere.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        arguments = (theirs, self._settings, self._budget, self._beyond)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        self._ready = False
        theirs.close()

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._process = None

    async def run(self, task: Task[T], gone: Gone) -> T:
        async with self._turn:
            await _check_caller(gone)
            try:
                outcome: T | Exception = await self._attempt(task, gone)
            except BaseException as error:
                self.stop()
                if isinstance(error, EOFError | OSError | psutil.Error):
                    raise CorrpowerError("the process that computed the answer has died") from None
                raise
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _attempt(self, task: Task[Any], gone: Gone) -> Any:
        if not (self._process and self._process.is_alive()):
            self.start()
        if not self._ready:
            self._ready = await asyncio.to_thread(self._pipe.recv)
        watched = psutil.Process(self._process.pid)
        deadline = time.monotonic() + _PATIENCE * self._budget.seconds
        cpu_limit = _cpu_seconds(watched) + self._budget.seconds
        reply = asyncio.get_running_loop().run_in_executor(None, _exchange, self._pipe, task)
        try:
            while not (await asyncio.wait([reply], timeout=0.01))[0]:
                if not self._beyond:  # a quick task ends sooner than a new process starts
                    await _check_caller(gone)
                late = time.monotonic() > deadline or _cpu_seconds(watched) > cpu_limit
                if late or watched.memory_info().rss > self._budget.bytes:
                    refusal = self._budget.refusal("seconds" if late else "bytes")
                    raise _TooHeavyError if self._beyond else refusal
        finally:
            reply.cancel()
        outcome = reply.result()
        if watched.memory_info().rss > _IDLE_BYTES:
            self.stop()  # or what it has kept would count against the next task
        return outcome


def _exchange(pipe: Any, task: Task[Any]) -> Any:
    pipe.send(task)
    return pipe.recv()


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


async def _check_caller(gone: Gone) -> None:
    if await gone():
        raise InputError("the caller has gone")


def _serve(pipe: Any, settings: Settings, budget: _Budget, beyond: _Budget | None) -> None:
    def foresee(seconds: float) -> None:
        if seconds > _FORECAST_ERROR * (beyond or budget).seconds:
            raise (beyond or budget).refusal("seconds")
        if beyond and seconds > _QUICK_SECONDS / _FORECAST_ERROR:
            raise _TooHeavyError

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    threading.Thread(target=_end_with_server, daemon=True).start()
    # While details are packed or compared, there are several copies of them.
    details = min(settings.max_detail_bytes, settings.max_request_bytes // 5)
    with Studies(settings.model_copy(update={"max_detail_bytes": details})) as studies:
        studies.foresee = foresee
        pipe.send(True)
        with contextlib.suppress(EOFError):
            while True:
                pipe.send(_outcome(pipe.recv(), studies))


def _outcome(task: Task[Any], studies: Studies) -> Any:
    try:
        return task.function(studies, *task.arguments, **task.options)
    except (CorrpowerError, _TooHeavyError) as error:
        return error
    except Exception:
        return RuntimeError(traceback.format_exc())


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
