"""The routes that read a study's results."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import StreamingResponse

from corrpower.aggregator.snapshot import DETAILS, Detail, Snapshot, View
from corrpower.api import answers
from corrpower.api.answers import IMAGES, TABLES, Reply, as_json
from corrpower.api.routing import FAILURES, in_lane
from corrpower.inputs.filters import read_filters, read_names
from corrpower.operations.local import Studies
from corrpower.operations.sample import Sample
from corrpower.presentation.findings import Comparison

router = APIRouter(prefix="/studies/{study_id}", responses=FAILURES)

Filters = Annotated[list[str] | None, Query(description="As in `n=10,20` or `test=dcor`.")]

_BLOCK = 2**20


def _media(*types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media: {} for media in types}}}


async def _answer(
    request: Request, make: Callable[..., Reply], *arguments: Any, **options: Any
) -> Response:
    content, media, headers = await in_lane(request, make, *arguments, **options)
    if len(content) <= _BLOCK:
        return Response(content, headers=headers, media_type=media)
    # A large answer waits for a slow reader on the disk.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    await asyncio.to_thread(file.write, content)
    headers = (headers or {}) | {"Content-Length": str(len(content))}
    return StreamingResponse(_blocks(file), headers=headers, media_type=media)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(_BLOCK):
            yield block


@router.get("/results", responses=_media(*(media for media, _ in TABLES.values())))
async def results(
    request: Request,
    study_id: str,
    format: Literal["json", "csv", "markdown", "latex", "xlsx"] = "json",
    rows: str = "",
    columns: str = "",
    where: Filters = None,
) -> Response:
    """One row for each cell, test and alpha. Partial while `replicates` is under `planned`."""
    layout = {"rows": read_names(rows), "columns": read_names(columns)}
    filters = read_filters(where or [])
    return await _answer(request, answers.table, study_id, filters, format, **layout)


@router.get("/comparison", response_model=Comparison)
async def comparison(
    request: Request,
    study_id: str,
    baseline: str | None = None,
    alpha: float | None = None,
    max_loss: float | None = None,
) -> Response:
    """Validity, differences in power with paired standard errors, and advice."""
    return await _answer(request, as_json, Studies.comparison, study_id, baseline, alpha, max_loss)


@router.get("/distributions", response_model=list[dict[str, Any]])
async def distributions(request: Request, study_id: str, where: Filters = None) -> Response:
    """The sampling distribution of each bounded coefficient in each cell."""
    filters = read_filters(where or [])
    return await _answer(request, as_json, answers.distributions, study_id, filters)


@router.get("/report", responses=_media("text/html"))
async def report(
    request: Request, study_id: str, baseline: str | None = None, alpha: float | None = None
) -> Response:
    return await _answer(request, answers.report, study_id, baseline=baseline, alpha=alpha)


@router.get("/figure", responses=_media(*IMAGES.values()))
async def figure(
    request: Request,
    study_id: str,
    name: str = "power",
    format: Literal["svg", "pdf", "png"] = "svg",
    where: Filters = None,
    baseline: str | None = None,
    alpha: float | None = None,
    x: str | None = None,
) -> Response:
    """`power`, `type_i_error`, `coverage` or `width` over the factor `x`; or `trade_off`,
    `pairwise`, `scenarios`, `distributions` or `p_values`."""
    filters = read_filters(where or [])
    return await _answer(
        request, answers.figure, study_id, name, format, filters, baseline, alpha, x
    )


@router.get("/sample", response_model=Sample)
async def sample(request: Request, study_id: str, cell: int = 0, replicate: int = 0) -> Response:
    """One replicate's data set and its full p-values."""
    return await _answer(request, as_json, Studies.sample, study_id, cell, replicate)


@router.post("/snapshot", response_model=Snapshot)
async def snapshot(
    request: Request,
    study_id: str,
    where: Annotated[dict[str, Any] | None, Body()] = None,
    details: Annotated[tuple[Detail, ...], Body()] = DETAILS,
    view: Annotated[View | None, Body()] = None,
) -> Response:
    """All that tables, comparisons and reports are made from, for `corrpower.Client`."""
    return await _answer(request, as_json, Studies.snapshot, study_id, where, details, view)
