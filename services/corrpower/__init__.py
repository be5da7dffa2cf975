"""Power and type I error of tests of association, by simulation."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corrpower.client import Client
    from corrpower.local import run
    from corrpower.results import Results
    from corrpower.single import TestResult, run_test
    from corrpower.solver import solve

__all__ = ["Client", "Results", "TestResult", "run", "run_test", "solve"]

_HOMES = {
    "Client": "client",
    "Results": "results",
    "TestResult": "single",
    "run": "local",
    "run_test": "single",
    "solve": "solver",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `corrpower --help` does not wait for numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'corrpower' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"corrpower.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
