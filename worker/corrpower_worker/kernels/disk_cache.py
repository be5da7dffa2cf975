"""Keeps compiled kernels on disk. Whatever is wrong with the cache costs only a compilation."""

import hashlib
import logging
import os
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from platformdirs import user_cache_path


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


_SOURCES = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
_BASE = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("corrpower"))
_FOLDER = _BASE / f"kernels-{_digest(numba.__version__, _SOURCES)}"


class _Locator(caching.InTreeCacheLocator):  # type: ignore[misc]
    def get_cache_path(self) -> str:
        return str(_FOLDER / self.get_suitable_cache_subpath(self._py_file))

    def ensure_cache_path(self) -> None:
        """Left to the first save, so that a cache that cannot be written is still read."""


class _Files(caching.IndexDataCacheFile):  # type: ignore[misc]
    """A file for each key, which names the processor and the types of the arguments.

    numba's own index numbers the files, and two processes that save at once can take one number.
    """

    def _path(self, key: object) -> Path:
        return Path(self._index_path).with_suffix(f".{_digest(key)}.nbc")

    def _seal(self, code: bytes) -> bytes:
        """Fits neither damaged code nor an edited source file."""
        return hashlib.sha256(repr(self._source_stamp).encode() + code).digest()

    def load(self, key: object) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            seal, code = content[:32], content[32:]
            if seal == self._seal(code):
                return pickle.loads(code)
        return None

    def save(self, key: object, data: object) -> None:
        path, code = self._path(key), self._dump(data)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with self._open_for_write(path) as file:
                file.write(self._seal(code) + code)
        except OSError as error:
            _warn_once(error.strerror)


@cache
def _warn_once(cause: str) -> None:
    logging.getLogger(__name__).warning(
        "compiled code cannot be kept in %s (%s), so each run compiles it again; "
        "set NUMBA_CACHE_DIR to a folder that you can write to",
        _BASE,
        cause,
    )


class _Located(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class DiskCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Located

    def __init__(self, function: object) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)
