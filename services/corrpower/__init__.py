"""Power and type I error of tests of association, by simulation."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corrpower.aggregator.design import CellInfo, Selection, TestInfo
    from corrpower.aggregator.snapshot import Snapshot
    from corrpower.analysis.coverage import IntervalStanding
    from corrpower.analysis.differences import Best, Difference, Estimate, LossToBest
    from corrpower.analysis.single import TestResult, run_test
    from corrpower.analysis.validity import NullRate, Validity
    from corrpower.analysis.verdicts import Standing, WrongSign
    from corrpower.operations.analyzing import analyze
    from corrpower.operations.client import Client
    from corrpower.operations.entry_points import check, connect, run, solve
    from corrpower.operations.protocol import Check, Operations
    from corrpower.operations.sample import Sample, SampleResult
    from corrpower.presentation.answer import Answer
    from corrpower.presentation.associations import Analysis
    from corrpower.presentation.findings import Comparison
    from corrpower.results import Results
    from corrpower.solving.goal import Goal, SearchStatus, Solution
    from corrpower_schema.errors import (
        ConflictError,
        CorrpowerError,
        InputError,
        Problem,
        TooLargeError,
        UnavailableError,
        UnknownStudyError,
    )
    from corrpower_schema.status import ChunkCounts, ChunkError, StudyPage, StudyStatus

    __version__: str

_HOMES = {
    "corrpower.aggregator.design": "CellInfo Selection TestInfo",
    "corrpower.aggregator.snapshot": "Snapshot",
    "corrpower.analysis.coverage": "IntervalStanding",
    "corrpower.analysis.differences": "Best Difference Estimate LossToBest",
    "corrpower.analysis.single": "TestResult run_test",
    "corrpower.analysis.validity": "NullRate Validity",
    "corrpower.analysis.verdicts": "Standing WrongSign",
    "corrpower.operations.analyzing": "analyze",
    "corrpower.operations.client": "Client",
    "corrpower.operations.entry_points": "check connect run solve",
    "corrpower.operations.protocol": "Check Operations",
    "corrpower.operations.sample": "Sample SampleResult",
    "corrpower.presentation.associations": "Analysis",
    "corrpower.presentation.findings": "Comparison",
    "corrpower.presentation.answer": "Answer",
    "corrpower.solving.goal": "Goal SearchStatus Solution",
    "corrpower.results": "Results",
    "corrpower_schema.errors": "ConflictError CorrpowerError InputError Problem TooLargeError "
    "UnavailableError UnknownStudyError",
    "corrpower_schema.status": "ChunkCounts ChunkError StudyPage StudyStatus",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

__all__ = [
    "Analysis",
    "Answer",
    "Best",
    "CellInfo",
    "Check",
    "ChunkCounts",
    "ChunkError",
    "Client",
    "Comparison",
    "ConflictError",
    "CorrpowerError",
    "Difference",
    "Estimate",
    "Goal",
    "InputError",
    "IntervalStanding",
    "LossToBest",
    "NullRate",
    "Operations",
    "Problem",
    "Results",
    "Sample",
    "SampleResult",
    "SearchStatus",
    "Selection",
    "Snapshot",
    "Solution",
    "Standing",
    "StudyPage",
    "StudyStatus",
    "TestInfo",
    "TestResult",
    "TooLargeError",
    "UnavailableError",
    "UnknownStudyError",
    "Validity",
    "WrongSign",
    "analyze",
    "check",
    "connect",
    "run",
    "run_test",
    "solve",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `corrpower --help` does not wait for numba."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("corrpower")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'corrpower' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOME_OF[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
