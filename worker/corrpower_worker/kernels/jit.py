"""The decorators for compiled code."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused, so that they vectorise. Tie tolerances allow for the rounding.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def _cache_folder() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    base = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("corrpower"))
    return str(base / f"kernels-{hashlib.sha256(sources).hexdigest()[:16]}")


_CACHE_FOLDER = _cache_folder()


def _cached(function: F, options: dict[str, Any]) -> F:
    # numba reads the folder when it decorates, so other code in this process keeps its own.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    finally:
        numba.config.CACHE_DIR = previous


def kernel(function: F) -> F:
    """Compiles on first use, caches on disk and releases the GIL."""
    return _cached(function, _OPTIONS)


def ordered_kernel(function: F) -> F:
    """A kernel whose arithmetic is done as written, where reordering would lose digits."""
    return _cached(function, _OPTIONS | {"fastmath": False})


def helper(function: F) -> F:
    """A function for kernels to call. It cannot allocate, so it counts no references."""
    internal = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(forceinline=True, **internal, **_OPTIONS)(function))
