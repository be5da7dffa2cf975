"""Counts chunks in processes of their own, because a user's function holds the GIL."""

import inspect
import io
import marshal
import pickle
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from functools import cache
from types import CodeType
from typing import Any

import cloudpickle
import loky

from corrpower_schema.work import Tally, Work
from corrpower_worker.execution.counting import count_chunk
from corrpower_worker.functions.calling import Function, FunctionError, is_users
from corrpower_worker.functions.gathering import FunctionCatalog, catalog_with

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_received: list[bytes] = []
"""In a child process: the functions that it was started with."""


class Processes:
    """They are new for each catalog, so that none holds a function as it was before an edit."""

    def __init__(self, catalog: FunctionCatalog, workers: int) -> None:
        packed = [_packed(function) for function in catalog.functions]
        self._pool = loky.ProcessPoolExecutor(
            workers, initializer=_receive, initargs=(packed,), env=_ONE_THREAD
        )
        self._token = catalog.token

    def count(self, work: Work, checkpoint: Callable[[], None]) -> tuple[list[Tally], float]:
        """The tallies, and their CPU time."""
        try:
            future = self._pool.submit(_count, work, self._token)
            while not wait([future], 0.2).done:
                checkpoint()
            counted: tuple[list[Tally], float] = future.result()
        except BrokenExecutor:
            raise FunctionError(
                "a process died while it ran your functions; one may have crashed it, "
                "or used up the memory"
            ) from None
        except FunctionError as error:
            where = f"{error.args[0]} (at n = {work.n:,})"
            raise FunctionError(where, error.args[1]) from None
        return counted

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: object) -> Any:
        # cloudpickle drops the name of the code's file, which errors need to show their line.
        if isinstance(obj, CodeType):
            return marshal.loads, (marshal.dumps(obj),)
        return super().reducer_override(obj)


def _packed(function: Function) -> bytes:
    """A user's module goes as it is in memory, which may not be as it is on disk."""
    module = inspect.getmodule(getattr(function.code, "func", function.code))
    registered = cloudpickle.list_registry_pickle_by_value()
    file = getattr(module, "__file__", None)
    by_value = module and file and is_users(file) and module.__name__ not in registered
    try:
        if by_value:
            cloudpickle.register_pickle_by_value(module)
        _Pickler(packed := io.BytesIO()).dump(function)
        return packed.getvalue()
    except Exception as error:
        raise function.failure(
            f"cannot be sent to other processes ({error}); create such objects inside it"
        ) from None
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)


def _receive(packed: list[bytes]) -> None:
    _received.extend(packed)


@cache
def _catalog(token: str) -> FunctionCatalog:
    try:
        return catalog_with(map(pickle.loads, _received), token)
    except Exception as error:
        raise FunctionError(f"a function does not load in another process: {error!r}") from None


def _count(work: Work, token: str) -> tuple[list[Tally], float]:
    catalog, started = _catalog(token), time.process_time()
    return count_chunk(work, catalog), time.process_time() - started
