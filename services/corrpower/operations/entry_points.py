"""The functions of the package's top level, each on a connection of its own."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Literal

from corrpower.inputs.brief import briefed, unknown_of
from corrpower.inputs.sources import SpecSource, function_in, load_spec
from corrpower.operations.protocol import Check, Operations, SearchWatcher
from corrpower.presentation.answer import Answer
from corrpower.presentation.progress_bar import Progress
from corrpower.results import Results
from corrpower.solving.goal import Goal
from corrpower_schema.settings import Settings

if TYPE_CHECKING:
    from corrpower.operations.local import Studies
    from corrpower_worker.catalog import FullCatalog

_FUNCTION_CHUNK_SECONDS = 0.3


def connect(*, workers: int | None = None) -> Operations:
    """The service at CORRPOWER_URL, or else the local database, computed by so many threads."""
    if not (settings := Settings.from_environment()).url:
        return _local(settings, workers)
    from corrpower.operations.client import Client

    return Client()


def _local(settings: Settings, workers: int | None, own: "FullCatalog | None" = None) -> "Studies":
    from corrpower.operations.local import Studies  # a client of the service needs no numba

    if own:
        settings = settings.with_brief_chunks(_FUNCTION_CHUNK_SECONDS)
    return Studies(settings, workers, own)


def _with_functions_named(spec: SpecSource) -> "tuple[SpecSource, FullCatalog | None]":
    """And, if it has any, the catalog that knows them."""
    if not (isinstance(spec, Mapping) and function_in(spec)):
        return spec, None
    from corrpower_worker.functions.gathering import gathered

    return gathered(spec)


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
        spec, own = _with_functions_named(spec)
        with _local(settings, workers, own) as lab:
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
    spec, own = (spec, None) if settings.url else _with_functions_named(spec)
    with _local(settings, None, own) if own else connect() as lab:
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
    progress: SearchWatcher | None = None,
    **options: Any,
) -> Answer:
    """The n at which each test reaches `power` in each scenario, or the smallest r at a given n.

    Instead of a spec, give options, as in `solve(r=0.3, likert=5)` or `solve(n=120)`. The work is
    done by `client`, or else as by `connect`.
    """
    aim = {"power": power, "width": width, "assurance": assurance}
    terms = {"dropout": dropout, "comparisons": comparisons, "max_n": max_n}
    goal = Goal.parse({"find": find or unknown_of(spec, options), **aim, **terms})
    settings = Settings.from_environment()
    with briefed(spec, options, goal.find, replicates=replicates, seed=seed) as (spec, overrides):
        if client or settings.url:
            with nullcontext(client) if client else connect() as lab:
                return lab.solve(spec, goal, progress, **overrides)
        return _solve_here(spec, overrides, goal, settings, workers, progress)


def _solve_here(
    spec: SpecSource,
    overrides: Mapping[str, Any],
    goal: Goal,
    settings: Settings,
    workers: int | None,
    progress: SearchWatcher | None,
) -> Answer:
    """An answer that takes no simulation needs no database either, which is slow to import."""
    from corrpower.solving.cases import read_question
    from corrpower.solving.steps import without_simulation
    from corrpower_worker.catalog import catalog

    spec, own = _with_functions_named(spec)
    with load_spec(spec, settings).overridden(**overrides) as data:
        question = read_question(data, goal, own or catalog(), settings)
    if not any(case.simulated for case in question.cases):
        return Answer(goal, question.factors, list(map(without_simulation, question.cases)))
    with _local(settings, workers, own) as lab:
        return lab.answer(lab.ask(question), progress)
