"""The functions of the package's top level, each on a connection of its own."""

from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Literal

from corrpower.inputs.brief import briefed, unknown_of
from corrpower.inputs.sources import SpecSource, function_in, load_spec
from corrpower.operations.protocol import Check, Operations
from corrpower.presentation.answer import Answer
from corrpower.presentation.progress_bar import Progress
from corrpower.results import Results
from corrpower.solving.goal import Goal
from corrpower_schema.settings import Settings
from corrpower_schema.spec.document import Document

if TYPE_CHECKING:
    from corrpower.operations.local import Studies

_SHORT_CHUNK = 0.3  # seconds, so that even a small study uses every core


def connect(*, workers: int | None = None) -> Operations:
    """The service at CORRPOWER_URL, or else the local database, computed by so many threads."""
    return _connect(Settings.from_environment(), workers)


def _connect(settings: Settings, workers: int | None) -> Operations:
    if not settings.url:
        return _local(settings, workers)
    from corrpower.operations.client import Client

    return Client()


def _local(settings: Settings, workers: int | None) -> "Studies":
    from corrpower.operations.local import Studies  # a client of the service needs no numba

    return Studies(settings, workers)


def _with_functions(
    spec: SpecSource, settings: Settings, workers: int | None
) -> "tuple[SpecSource, Studies] | None":
    """For a spec that has functions: it with their names instead, and studies that know them."""
    if not (isinstance(spec, Mapping) and function_in(spec)):
        return None
    from corrpower.operations.local import Studies
    from corrpower_worker.functions.gathering import gathered

    named, catalog = gathered(spec)
    return named, Studies(_in_short_chunks(settings), workers, catalog)


def _in_short_chunks(settings: Settings) -> Settings:
    return settings.model_copy(update={"chunk_seconds": min(settings.chunk_seconds, _SHORT_CHUNK)})


def run(
    spec: SpecSource | None = None,
    *,
    replicates: int | None = None,
    precision: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: Progress = True,
    **options: Any,
) -> Results:
    """Runs a study here, on all cores. `spec` is a path, the name of a preset, or a dict.

    Instead of a spec, give options, as in `run(r=0.3, n=[50, 100])`.
    Counts are stored as they arrive, so the same spec again resumes, or returns at once.
    A dict may have functions as tests and models; such a study is always computed anew.
    """
    settings = Settings.from_environment()
    brief = briefed(spec, options, replicates=replicates, precision=precision, seed=seed)
    with brief as (spec, overrides):
        spec, lab = _with_functions(spec, settings, workers) or (spec, _local(settings, workers))
        with lab:
            return lab.finish(*lab.resume(spec, **overrides), progress)


def check(
    spec: SpecSource,
    *,
    replicates: int | None = None,
    precision: float | None = None,
    quick: bool = False,
) -> Check:
    """Validates a spec, and times a few replicates for its cost unless `quick` is set."""
    settings = Settings.from_environment()
    own = None if settings.url else _with_functions(spec, settings, None)
    spec, lab = own or (spec, connect())
    with lab:
        return lab.check(spec, replicates=replicates, precision=precision, quick=quick)


def solve(
    spec: SpecSource | None = None,
    power: float = 0.8,
    *,
    find: Literal["n", "r"] | None = None,
    width: float | None = None,
    assurance: float = 0.8,
    dropout: float = 0,
    comparisons: int = 1,
    max_n: int | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    client: Operations | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Answer:
    """The n at which each test reaches `power` in each scenario, or the smallest r at a given n.

    Instead of a spec, give options, as in `solve(r=0.3, likert=5)` or `solve(n=120)`. The work is
    done by `client`, or else as by `connect`.
    """
    goal = Goal.parse(
        {
            "find": find or unknown_of(spec, options),
            "power": power,
            "width": width,
            "assurance": assurance,
            "dropout": dropout,
            "comparisons": comparisons,
            "max_n": max_n,
        }
    )
    settings = Settings.from_environment()
    with briefed(spec, options, goal.find, replicates=replicates, seed=seed) as (spec, overrides):
        if client:
            return client.solve(spec, goal, progress, **overrides)
        own = None if settings.url else _with_functions(spec, settings, workers)
        if not (own or settings.url):
            spec = load_spec(spec, settings)
            if answer := _at_once(spec, goal, settings, overrides):
                return answer
        spec, lab = own or (spec, _connect(settings, workers))
        with lab:
            return lab.solve(spec, goal, progress, **overrides)


def _at_once(
    spec: Document, goal: Goal, settings: Settings, overrides: Mapping[str, Any]
) -> Answer | None:
    """An answer that takes no simulation needs no database either, which is slow to import."""
    from corrpower.solving.cases import read_question
    from corrpower.solving.steps import without_simulation
    from corrpower_worker.catalog import catalog

    with spec.overridden(**overrides) as data:
        question = read_question(data, goal, catalog(), settings)
    solutions = list(takewhile(bool, map(without_simulation, question.cases)))
    if len(solutions) < len(question.cases):
        return None
    return Answer(goal, question.factors, [*filter(None, solutions)])
