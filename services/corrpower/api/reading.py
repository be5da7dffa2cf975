"""The routes that read a study's results."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Query, Response

from corrpower.aggregator.snapshot import DETAILS, Detail, Snapshot
from corrpower.api.managing import FAILURES, Service
from corrpower.operations.sample import Sample
from corrpower.presentation.findings import Comparison
from corrpower.presentation.pivot import read_filters, read_names
from corrpower.results import Results

router = APIRouter(prefix="/studies/{study_id}", responses=FAILURES)

_MEDIA = {
    "json": ("application/json", None),
    "csv": ("text/csv", "csv"),
    "markdown": ("text/markdown", "md"),
    "latex": ("application/x-tex", "tex"),
    "xlsx": ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
}
_IMAGES = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}

Filters = Annotated[list[str] | None, Query(description="As in `n=10,20` or `test=dcor`.")]


def _answers(*types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media: {} for media in types}}}


def _saved_as(found: Results, ending: str, disposition: str = "inline") -> dict[str, str]:
    """Names the file after the study, also in ASCII for the clients that read nothing else."""
    name = "-".join([*re.findall(r"\w+", found.snapshot.spec["name"][:60]), found.id]) + ending
    plain = re.sub(r"[^ -~]", "_", name)
    value = f"{disposition}; filename={plain}; filename*=UTF-8''{quote(name)}"
    return {"Content-Disposition": value}


@router.get("/results", responses=_answers(*(media for media, _ in _MEDIA.values())))
def results(
    studies: Service,
    study_id: str,
    format: Literal["json", "csv", "markdown", "latex", "xlsx"] = "json",
    rows: str = "",
    columns: str = "",
    where: Filters = None,
) -> Response:
    """One row for each cell, test and alpha. Partial while `replicates` is under `planned`."""
    found = studies.results(study_id, read_filters(where or []), details=())
    layout: dict[str, Any] = {"rows": read_names(rows), "columns": read_names(columns)}
    media, suffix = _MEDIA[format]
    headers = {"Corrpower-Partial": str(found.partial).lower()}
    if suffix:
        headers |= _saved_as(found, f".{suffix}", "attachment")
    content = found.to_xlsx(**layout) if format == "xlsx" else found.table(format, **layout)
    return Response(content, headers=headers, media_type=media)


@router.get("/comparison")
def comparison(
    studies: Service,
    study_id: str,
    baseline: str | None = None,
    alpha: float | None = None,
    max_loss: float | None = None,
) -> Comparison:
    """Validity, differences in power with paired standard errors, and advice."""
    return studies.comparison(study_id, baseline, alpha, max_loss)


@router.get("/distributions")
def distributions(studies: Service, study_id: str) -> list[dict[str, Any]]:
    """The sampling distribution of each bounded coefficient in each cell."""
    return studies.snapshot(study_id, details=["distributions"]).distribution_rows()


@router.get("/report", responses=_answers("text/html"))
def report(
    studies: Service, study_id: str, baseline: str | None = None, alpha: float | None = None
) -> Response:
    found = studies.results(study_id)
    page = found.report(baseline=baseline, alpha=alpha)
    return Response(page, headers=_saved_as(found, ".html"), media_type="text/html")


@router.get("/figure", responses=_answers(*_IMAGES.values()))
def figure(
    studies: Service,
    study_id: str,
    name: str = "power",
    format: Literal["svg", "pdf", "png"] = "svg",
    where: Filters = None,
    baseline: str | None = None,
    alpha: float | None = None,
) -> Response:
    """`power`, `type_i_error`, `trade_off`, `pairwise`, `scenarios` or `distributions`."""
    from corrpower.presentation.canvas import to_bytes

    filters = read_filters(where or [])
    found = studies.results(study_id)
    drawn = found.plot(name, where=filters, baseline=baseline, alpha=alpha)
    return Response(
        to_bytes(drawn, format), headers=_saved_as(found, f".{format}"), media_type=_IMAGES[format]
    )


@router.get("/sample")
def sample(studies: Service, study_id: str, cell: int = 0, replicate: int = 0) -> Sample:
    """One replicate's data set and its full p-values."""
    return studies.sample(study_id, cell, replicate)


@router.post("/snapshot")
def snapshot(
    studies: Service,
    study_id: str,
    where: Annotated[dict[str, Any] | None, Body()] = None,
    details: Annotated[tuple[Detail, ...], Body()] = DETAILS,
) -> Snapshot:
    """All that tables, comparisons and reports are made from, for `corrpower.Client`."""
    return studies.snapshot(study_id, where, details)
