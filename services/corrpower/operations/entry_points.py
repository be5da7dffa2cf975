"""The functions of the package's top level, each on a connection of its own."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING

from corrpower.inputs.sources import SpecSource, function_in
from corrpower.operations.protocol import Check, Operations
from corrpower.presentation.progress_bar import Progress
from corrpower.presentation.sample_sizes import SampleSizes
from corrpower.results import Results
from corrpower_schema.settings import Settings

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
    spec: SpecSource,
    *,
    replicates: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: Progress = True,
) -> Results:
    """Runs a study here, on all cores. `spec` is a path, the name of a preset, or a dict.

    Counts are stored as they arrive, so the same spec again resumes, or returns at once.
    A dict may have functions as tests and models; such a study is always computed anew.
    """
    settings = Settings.from_environment()
    spec, studies = _with_functions(spec, settings, workers) or (spec, _local(settings, workers))
    with studies:
        study, status = studies.resume(spec, replicates=replicates, seed=seed)
        return studies.finish(study, status, progress)


def check(spec: SpecSource, *, replicates: int | None = None, quick: bool = False) -> Check:
    """Validates a spec, and times a few replicates for its cost unless `quick` is set."""
    settings = Settings.from_environment()
    own = None if settings.url else _with_functions(spec, settings, None)
    spec, lab = own or (spec, connect())
    with lab:
        return lab.check(spec, replicates=replicates, quick=quick)


def solve(
    spec: SpecSource,
    power: float = 0.8,
    *,
    max_n: int = 2000,
    replicates: int | None = None,
    workers: int | None = None,
    client: Operations | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> SampleSizes:
    """The n at which each test reaches `power` in each scenario; through `client` or `connect`."""
    from corrpower.operations.probing import complete
    from corrpower.solving.solver import questions
    from corrpower_worker.catalog import catalog

    settings = Settings.from_environment()
    own = None if client or settings.url else _with_functions(spec, settings, workers)
    spec, lab = own or (spec, client or _connect(_in_short_chunks(settings), workers))
    with nullcontext() if client else lab:
        known = own[1].catalog if own else catalog()
        factors, tasks = questions(spec, power, max_n, replicates, known, settings)
        return SampleSizes(factors, complete(lab, tasks, progress))
