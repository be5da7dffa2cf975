"""The decorators for compiled code."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from corrpower_worker.kernels.disk_cache import DiskCache

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused, so that they vectorise. Tie tolerances allow for the rounding.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def _cached(function: F, options: dict[str, Any]) -> F:
    compiled = numba.njit(**options)(function)
    if Path(function.__code__.co_filename).exists():  # one typed at a prompt has no file
        compiled._cache = DiskCache(function)
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compiles on first use, caches on disk and releases the GIL."""
    return _cached(function, _OPTIONS)


def ordered_kernel(function: F) -> F:
    """A kernel whose arithmetic is done as written, where reordering would lose digits."""
    return _cached(function, _OPTIONS | {"fastmath": False})


def helper(function: F) -> F:
    """For kernels to call. It counts no references, so it may not make or return an array."""
    internal = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(forceinline=True, **internal, **_OPTIONS)(function))
