"""The list of studies."""

from contextlib import suppress
from typing import Annotated

from fastapi import Query, Request, Response

from corrpower.api.routing import Service
from corrpower.presentation.progress_bar import duration
from corrpower.web.skin import page, pages, redirect
from corrpower_schema.errors import UnknownStudyError

PAGE_SIZE = 20

router = pages()


@router.get("/ui/studies")
def study_list(
    request: Request,
    studies: Service,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    shown: Annotated[list[str] | None, Query(max_length=PAGE_SIZE)] = None,
) -> Response:
    """An open page names the studies that it has `shown`, and so no row moves under the pointer."""
    found = studies.list(PAGE_SIZE, offset)
    if offset and not found.studies and not shown:
        last = max(0, found.total - 1) // PAGE_SIZE * PAGE_SIZE
        return redirect(request, f"/ui/studies?offset={last}")
    current = {study.id: study for study in found.studies}
    ids = list(current) if shown is None else list(filter(None, shown))
    outdated = bool(current.keys() - ids)
    for study_id in set(ids) - current.keys():
        with suppress(UnknownStudyError):
            current[study_id] = studies.status(study_id)
    return page(
        request,
        "studies.html",
        rows={study_id: current.get(study_id) for study_id in ids},
        outdated=outdated,
        total=found.total,
        offset=offset,
        size=PAGE_SIZE,
        duration=duration,
    )
